"""Programs and tests with CUDA code."""

load("//bazel/private/cc:cpp_binary.bzl", "PROGRAM_ATTRS", "link_program")
load(":compile.bzl", "CUDA_TOOLCHAINS")
load(":cuda_library.bzl", "CUDA_LIBRARY_ATTRS", "build_cuda_library")

visibility(["//bazel/...", "//tests/..."])

def _cuda_binary_impl(ctx):
    library = build_cuda_library(ctx)
    return [link_program(ctx, library.cc_info)] + library.providers

_COMMON = {
    "attrs": CUDA_LIBRARY_ATTRS | PROGRAM_ATTRS,
    "fragments": ["cpp"],
    "implementation": _cuda_binary_impl,
    "toolchains": CUDA_TOOLCHAINS,
}

cuda_binary = rule(doc = "A program, compiled as `cuda_library` compiles.", executable = True, **_COMMON)

_cuda_test = rule(test = True, **_COMMON)

def cuda_test(name, exec_properties = {}, **kwargs):
    """A `cuda_binary` that is a test. Under remote execution, it runs on a worker with a GPU.

    Args:
        name: The test's name.
        exec_properties: Added to `{"test.gpu": "1"}`, which the compiles do not see.
        **kwargs: As for `cuda_binary`.
    """
    _cuda_test(name = name, exec_properties = {"test.gpu": "1"} | exec_properties, **kwargs)
