load("@rules_torch//bazel:defs.bzl", "cpp_library", "prebuilt_library")
load("@rules_torch//third_party/nvidia:libraries.bzl", "DRIVER_STUBS")
load("@rules_torch//third_party/nvidia:static_runtime.bzl", "static_runtime")
load("@rules_torch//toolchains/cuda:toolkit.bzl", "cuda_toolkit")
load("@rules_torch_pins//:pins.bzl", "pinned")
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
    device_runtime = "@rules_torch//third_party/nvidia:cudadevrt_archive",
    gcc = pinned(
        PIN.facts["gcc"],
        "installation",
    ),
    headers = HEADERS,
    kernel_reuse = PIN.facts.get("kernel_reuse", False),
    link_files = glob([
        "bin/crt/*",
        # Versions differ in where nvlink looks for the optimizer.
        "**/nvvm/lib64/libnvvm.so",
    ]),
    nvvm = glob(["nvvm/libdevice/*"]),
    programs = PROGRAMS,
    stub_headers = glob([
        INCLUDE + "/*.h",
        INCLUDE + "/crt/*",
    ]),
    # CUDA 13's nvcc looks for these through a link in the target's folder.
    target_nvvm = glob(
        [
            "targets/*/nvvm/bin/cicc",
            "targets/*/nvvm/libdevice/*",
        ],
        allow_empty = True,
    ),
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

static_runtime(
    name = "cudart_static",
    folder = LIB,
    licenses = glob([
        "licenses/cuda-cccl*/**",
        "licenses/cuda-cudart-dev*/**",
    ]),
    pin = PIN,
)

[
    (
        filegroup(
            name = name + "_stub",
            srcs = [LIB + "/stubs/" + file],
        ),
        prebuilt_library(
            name = name,
            shared = [name + "_stub"],
            deps = [":headers"],
        ),
    )
    for name, file in DRIVER_STUBS.items()
]
