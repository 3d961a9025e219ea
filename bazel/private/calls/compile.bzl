"""Compiles what a project's own build has asked for. `rules-torch wheel` has preprocessed it."""

load("//bazel/base:providers.bzl", "CudaCodeInfo")
load("//bazel/private/cc:compile.bzl", "compile_preprocessed")
load("//bazel/private/cc:trim.bzl", "TRIM_ATTRS", "trims_headers")
load("//bazel/private/cuda:nvcc.bzl", "CUDA_TOOLCHAIN")
load("//bazel/private/cuda:phases.bzl", "PHASE_ATTRS", "compile_in_phases")
load("//bazel/private/cuda:reuse.bzl", "reuses_kernels")
load("//toolchains/gcc:toolchain.bzl", "GCC_TOOLCHAIN", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

_ATTRS = TRIM_ATTRS | {
    "flags": attr.string_list(doc = "The compiler's flags, as they are."),
    "memory_mb": attr.int(),
    "shown": attr.string(doc = "What progress messages call the source."),
    "srcs": attr.label_list(doc = "The preprocessed files: `host`, and for CUDA one for each architecture, such as `sm_90`.", allow_files = [".i", ".ii"]),
    "trim_headers": attr.bool(default = True),
}

def _gcc_call_impl(ctx):
    output = ctx.actions.declare_file("_objs/%s/host.o" % ctx.label.name)
    compile_preprocessed(ctx, ctx.files.srcs[0], output, gcc_of(ctx).driver_flags + ctx.attr.flags, ctx.attr.shown)
    return [DefaultInfo(files = depset([output]))]

gcc_call = rule(implementation = _gcc_call_impl, attrs = _ATTRS, toolchains = [GCC_TOOLCHAIN])

def _nvcc_call_impl(ctx):
    job = struct(
        arch_list = ctx.attr.arch_list,
        codes = ctx.attr.codes,
        embedded = [],
        gcc_flags = gcc_of(ctx).driver_flags,
        identity = ".",
        nvcc_flags = ctx.attr.flags + (["-rdc=true"] if ctx.attr.rdc else []),
        rdc = ctx.attr.rdc,
        reuse_kernels = reuses_kernels(ctx),
        suffix = ".parts",
        trim_headers = trims_headers(ctx, ctx.attr.flags),
    )
    unit = struct(
        debug = False,
        members = [],
        preprocessed = {file.basename.removesuffix(".ii"): file for file in ctx.files.srcs},
        source = struct(short_path = ctx.attr.shown),
        stem = "_objs/%s/%s" % (ctx.label.name, ctx.attr.stem),
    )
    return [DefaultInfo(files = depset(compile_in_phases(ctx, job, [unit]))), CudaCodeInfo(arch_codes = ctx.attr.codes)]

nvcc_call = rule(
    implementation = _nvcc_call_impl,
    attrs = _ATTRS | PHASE_ATTRS | {
        "arch_list": attr.string(doc = "The value of `__CUDA_ARCH_LIST__` that the files were preprocessed with."),
        "codes": attr.string_list(doc = "The GPU code to build, from old to new."),
        "rdc": attr.bool(),
        "reuse_kernels": attr.bool(default = True),
        "stem": attr.string(doc = "The source's name in the paths of outputs."),
    },
    toolchains = [CUDA_TOOLCHAIN, GCC_TOOLCHAIN],
)
