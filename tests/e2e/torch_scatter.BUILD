load("@rules_torch//bazel:defs.bzl", "torch_extension")

torch_extension(
    name = "wheel",
    hdrs = glob([
        "csrc/**/*.h",
        "csrc/**/*.cuh",
    ]),
    copts = ["-fopenmp"],
    includes = ["csrc"],
    license = "MIT",
    license_files = ["LICENSE"],
    modules = {
        "torch_scatter._%s_cpu" % part: glob(["csrc/**/%s*.cpp" % part]) + glob(
            ["csrc/cuda/%s_cuda.cu" % part],
            allow_empty = True,
        )
        for part in "scatter segment_coo segment_csr version".split(" ")
    },
    python_srcs = glob(["torch_scatter/**/*.py"]),
    version = "2.1.2",
    deps = ["@rules_torch//third_party/libgomp"],
)
