load("@rules_torch//bazel:defs.bzl", "component", "cpp_library", "prebuilt_library")
load("@rules_torch//toolchains/cuda:toolkit.bzl", "cuda_toolkit")
load(":pin.bzl", "PIN")

package(default_visibility = ["//visibility:public"])

INCLUDE = "targets/x86_64-linux/include"

LIB = "targets/x86_64-linux/lib"

HEADERS = glob([INCLUDE + "/**"])

PROGRAMS = glob([
    "bin/*",
    "nvvm/bin/*",
])

exports_files(PROGRAMS + ["bin/crt/link.stub"])

cuda_toolkit(
    name = "toolkit",
    archs = PIN.facts["archs"],
    headers = HEADERS,
    kernel_reuse = PIN.facts.get("kernel_reuse", False),
    link_files = glob([
        "bin/crt/*",
        # Versions differ in where nvlink looks for the optimizer.
        "**/nvvm/lib64/libnvvm.so",
    ]) + [LIB + "/libcudadevrt.a"],
    nvvm = glob(["nvvm/libdevice/*"]),
    programs = PROGRAMS,
    stub_headers = glob([
        INCLUDE + "/*.h",
        INCLUDE + "/crt/*",
    ]),
    version = PIN.facts["cuda"],
)

cpp_library(
    name = "headers",
    hdrs = HEADERS,
    # From CUDA 13, Thrust and CUB have a folder of their own.
    includes = [INCLUDE] + glob(
        [INCLUDE + "/cccl"],
        allow_empty = True,
        exclude_directories = 0,
    ),
    deps = [":component"],
)

prebuilt_library(
    name = "cudart_static",
    archives = [LIB + "/libcudart_static.a"],
    one_copy = "(__)?cuda[A-Z]",
    deps = [
        ":headers",
        ":static_component",
    ],
)

prebuilt_library(
    name = "cudadevrt",
    archives = [LIB + "/libcudadevrt.a"],
    deps = [":component"],
)

prebuilt_library(
    name = "driver",
    shared = [LIB + "/stubs/libcuda.so"],
    deps = [":headers"],
)

prebuilt_library(
    name = "nvml",
    shared = [LIB + "/stubs/libnvidia-ml.so"],
    deps = [":headers"],
)

[
    component(
        name = name,
        licenses = glob([
            "licenses/cuda-cccl*/**",
            "licenses/cuda-cudart-dev*/**",
        ]),
        pin = PIN,
        static_symbols = symbols,
    )
    for name, symbols in [
        ("component", []),
        (
            "static_component",
            ["cuda(Malloc|Free|LaunchKernel|GetDevice)"],
        ),
    ]
]
