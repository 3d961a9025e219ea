"""The attributes that all CUDA rules share, and the compiles that follow from them."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/base:paths.bzl", "stable_package")
load("//bazel/base:providers.bzl", "VariantInfo")
load("//bazel/private/cc:batches.bzl", "compilation_units", "refuse_unknown_names")
load("//bazel/private/cc:compile.bzl", "COMPILE_ATTRS", "compile_sources", "embedded_files", "language_flags")
load("//bazel/private/cc:context.bzl", "CONTEXT_ATTRS", "compilation_contexts", "preprocessor_arguments")
load("//bazel/private/cc:expand.bzl", "expand_defines", "expand_flags")
load("//bazel/private/cc:linking_context.bzl", "TOOLCHAINS")
load("//bazel/private/cc:sources.bzl", "prebuilt", "private_headers")
load("//bazel/private/cc:trim.bzl", "trims_headers")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":nvcc.bzl", "CUDA_TOOLCHAIN", "toolkit_of")
load(":options.bzl", "nvcc_options")
load(":phases.bzl", "PHASE_ATTRS", "compile_in_phases")
load(":reuse.bzl", "reuses_kernels")
load(":stock.bzl", "compile_with_stock_nvcc")
load(":target_archs.bzl", "arch_list_macro", "target_codes")

visibility(["//bazel/...", "//tests/..."])

CUDA_TOOLCHAINS = TOOLCHAINS + [CUDA_TOOLCHAIN]

CUDA_ATTRS = CONTEXT_ATTRS | COMPILE_ATTRS | PHASE_ATTRS | {
    "archs": attr.string_list(doc = "Limits the target to those of these architectures that serve one of the build's: `9.0a`, or `8.0+` for 8.0 and newer. 8.0 serves 8.6 too, and 9.0a serves 9.0. If that leaves none, it is built for the oldest of them."),
    "copts": attr.string_list(doc = "nvcc flags, other than architectures. `-rdc=true` sets `rdc`. `-dlto` does too, and runs stock nvcc, whose objects are not reproducible."),
    "extra_archs": attr.string_dict(doc = "Architectures to add whenever another is built, such as `{\"9.0\": \"9.0a\"}`."),
    "host_copts": attr.string_list(doc = "GCC flags."),
    "host_defines": attr.string_list(doc = "The same as `defines`."),
    "host_local_defines": attr.string_list(doc = "The same as `local_defines`."),
    "ptxasopts": attr.string_list(doc = "ptxas flags."),
    "reuse_kernels": attr.bool(doc = "Whether a file's kernels are optimized again only if code that they reach has changed. That takes more disk. Extensions and PyTorch have it. It has no effect under `--kernel_reuse=false`, or with a CUDA toolkit that has not passed `bump --test-kernel-reuse`."),
    "srcs": attr.label_list(doc = "`.cu` files for nvcc, and C and C++ files for GCC. Any other file is a private header.", allow_files = True),
    "_runtime": attr.label(default = "//third_party/nvidia:cudart"),
    "_stock_nvcc": attr.label(default = "//bazel/flags:stock_nvcc"),
    "_variant": attr.label(default = "//bazel/flags:variant"),
}

def _with_cuda(ctx, context, defines):
    return cc_common.merge_compilation_contexts(compilation_contexts = [
        context,
        cc_common.create_compilation_context(defines = depset(defines)),
        ctx.attr._runtime[CcInfo].compilation_context,
    ])

def cuda_compiler(ctx):
    """Prepares the compiles of a rule with CUDA_ATTRS.

    Args:
        ctx: The rule context.

    Returns:
        A struct: `codes`, the target's GPU code; `context`, its public CompilationContext;
        `host_objects`, of its C and C++ files; `options`, as `nvcc_options` gives them; and
        `compile(rdc)`, which returns the objects of its CUDA files.
    """
    gcc = gcc_of(ctx)
    variant = ctx.attr._variant[VariantInfo]
    codes = target_codes(variant.arch_codes, ctx.attr.archs, ctx.attr.extra_archs, toolkit_of(ctx).archs)
    refuse_unknown_names(ctx)
    contexts = compilation_contexts(ctx, private_headers(ctx))
    host_defines = expand_defines(ctx, "host_defines")
    context = _with_cuda(ctx, contexts.private, host_defines + expand_defines(ctx, "host_local_defines"))
    units = compilation_units(ctx, [file for file in ctx.files.srcs if file.extension == "cu"], "cu")

    host_copts = expand_flags(ctx, "host_copts")
    gcc_flags = language_flags(ctx, "c++", host_copts)
    options = nvcc_options(ctx)
    flags = [] if any([flag.startswith(("-std", "--std")) for flag in options.flags]) else ["-std=c++" + variant.cxx_standard]
    flags += ["-lineinfo"] if variant.debug and "-G" not in options.flags else []
    flags += options.flags + ["-Xptxas=" + flag for flag in expand_flags(ctx, "ptxasopts")]
    method = compile_with_stock_nvcc if options.lto or ctx.attr._stock_nvcc[BuildSettingInfo].value else compile_in_phases

    def compile(rdc):
        job = struct(
            arch_list = arch_list_macro(ctx.attr.archs, ctx.attr.extra_archs, toolkit_of(ctx).archs),
            codes = [code.replace("sm_", "lto_") for code in codes] if options.lto and rdc else codes,
            embedded = embedded_files(ctx),
            gcc_flags = gcc_flags,
            headers = depset(transitive = [context.headers, gcc.preprocess_files]),
            identity = stable_package(ctx),
            nvcc_flags = flags + (["-rdc=true"] if rdc else []),
            preprocess_arguments = ctx.actions.args().add_all(gcc.preprocess_flags).add_all(gcc_flags),
            rdc = rdc,
            reuse_kernels = reuses_kernels(ctx),
            search = preprocessor_arguments(ctx, context),
            suffix = ".rdc" if rdc else ".parts",
            trim_headers = trims_headers(ctx, flags + gcc_flags),
        )
        return method(ctx, job, units) if units else []

    return struct(
        codes = codes,
        compile = compile,
        context = _with_cuda(ctx, contexts.public, host_defines),
        host_objects = compile_sources(ctx, context, {language: host_copts for language in ("assembly", "c", "c++")}) + prebuilt(ctx).objects,
        options = options,
    )
