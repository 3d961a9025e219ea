"""A library of CUDA code."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/base:providers.bzl", "CudaCodeInfo")
load("//bazel/private/cc:cpp_library.bzl", "LIBRARY_ATTRS")
load("//bazel/private/cc:expand.bzl", "expand_flags")
load("//bazel/private/cc:linking_context.bzl", "linking_context", "objects_to_link", "openmp_attrs", "openmp_deps")
load("//bazel/private/cc:sources.bzl", "check_folders", "prebuilt")
load(":compile.bzl", "CUDA_ATTRS", "CUDA_TOOLCHAINS", "cuda_compiler")
load(":cuda_objects.bzl", "CudaObjectsInfo", "gather")
load(":device_link.bzl", "device_link")
load(":options.bzl", "LTO_FLAGS")

visibility(["//bazel/...", "//tests/..."])

CUDA_LIBRARY_ATTRS = CUDA_ATTRS | {name: LIBRARY_ATTRS[name] for name in ("additional_linker_inputs", "alwayslink")} | openmp_attrs("host_linkopts") | {
    "host_linkopts": LIBRARY_ATTRS["linkopts"],
    "linkopts": attr.string_list(doc = "nvcc flags for the device link."),
    "rdc": attr.bool(doc = "Compile relocatable device code, and link it with that of the dependencies."),
    "_device_runtime": attr.label(default = "//third_party/nvidia:cudadevrt"),
}

def build_cuda_library(ctx):
    """Compiles the sources of a rule with CUDA_LIBRARY_ATTRS.

    Args:
        ctx: The rule context.

    Returns:
        A struct of its `objects`, its `cc_info`, and its other `providers`.
    """
    compiler = cuda_compiler(ctx)
    rdc = ctx.attr.rdc or compiler.options.rdc
    device = gather(ctx, "rdc" if rdc else "whole", compiler.compile(rdc)).to_list()
    objects = device + gather(ctx, "host", compiler.host_objects).to_list()

    deps = ctx.attr.deps + ctx.attr.implementation_deps + openmp_deps(ctx)
    libraries = prebuilt(ctx).libraries
    links = []
    if rdc:
        flags = expand_flags(ctx, "linkopts")
        lto = compiler.options.lto or any([flag in LTO_FLAGS for flag in flags])
        below = linking_context(ctx, libraries, deps).linker_inputs.to_list()
        links = device_link(ctx, device, below, compiler.codes + (["lto"] if lto else []), [flag for flag in flags if flag not in LTO_FLAGS])
    return struct(
        cc_info = CcInfo(
            compilation_context = compiler.context,
            linking_context = linking_context(
                ctx,
                objects_to_link(ctx, objects, ctx.attr.alwayslink) + libraries,
                deps + ([ctx.attr._device_runtime] if links else []) + [ctx.attr._runtime],
                expand_flags(ctx, "host_linkopts"),
                ctx.files.additional_linker_inputs,
                more = links,
            ),
        ),
        objects = objects,
        providers = [
            CudaCodeInfo(arch_codes = compiler.codes),
            CudaObjectsInfo(host = depset(), rdc = depset(), whole = depset()),
            check_folders(ctx),
        ],
    )

def _cuda_library_impl(ctx):
    library = build_cuda_library(ctx)
    return [DefaultInfo(files = depset(library.objects)), library.cc_info] + library.providers

cuda_library = rule(
    doc = """CUDA code, compiled with one action for each file and architecture.

It has the attribute names of rules_cuda, gives and takes `CcInfo`, and brings the CUDA runtime
that `--cudart` chooses.
""",
    implementation = _cuda_library_impl,
    attrs = CUDA_LIBRARY_ATTRS,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = CUDA_TOOLCHAINS,
)
