"""CUDA files that a `cuda_library` takes in."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/base:providers.bzl", "CudaCodeInfo")
load("//bazel/private/cc:linking_context.bzl", "linking_context")
load("//bazel/private/cc:sources.bzl", "check_folders", "prebuilt")
load(":compile.bzl", "CUDA_ATTRS", "CUDA_TOOLCHAINS", "cuda_compiler")

visibility(["//bazel/...", "//tests/..."])

CudaObjectsInfo = provider(
    doc = "Objects on their way to a library.",
    fields = {
        "host": "A depset of objects with no GPU code, which are in no library yet.",
        "rdc": "A depset of objects with relocatable GPU code, which are in no library yet.",
        "whole": "The same files as `rdc`, compiled without `rdc`.",
    },
)

def gather(ctx, field, own = []):
    """Returns a depset of objects, and of one field of the deps' CudaObjectsInfo."""
    deps = ctx.attr.deps + ctx.attr.implementation_deps
    return depset(own, transitive = [getattr(dep[CudaObjectsInfo], field) for dep in deps if CudaObjectsInfo in dep])

def _cuda_objects_impl(ctx):
    compiler = cuda_compiler(ctx)
    rdc = compiler.compile(rdc = True)
    return [
        DefaultInfo(files = depset(rdc + compiler.host_objects)),
        CcInfo(
            compilation_context = compiler.context,
            linking_context = linking_context(ctx, prebuilt(ctx).libraries, ctx.attr.deps + ctx.attr.implementation_deps),
        ),
        CudaCodeInfo(arch_codes = compiler.codes),
        check_folders(ctx),
        CudaObjectsInfo(
            host = gather(ctx, "host", compiler.host_objects),
            rdc = gather(ctx, "rdc", rdc),
            whole = gather(ctx, "whole", compiler.compile(rdc = False)),
        ),
    ]

cuda_objects = rule(
    doc = """CUDA files for a `cuda_library`, `cuda_binary` or `cuda_test` to take in.

That target's `rdc` decides how they are compiled. With it, their device functions can be called
from other files.
""",
    implementation = _cuda_objects_impl,
    attrs = CUDA_ATTRS,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = CUDA_TOOLCHAINS,
)
