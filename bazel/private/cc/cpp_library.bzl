"""C, C++ and assembly, compiled with the pinned GCC."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":batches.bzl", "refuse_unknown_names")
load(":compile.bzl", "COMPILE_ATTRS", "compile_sources")
load(":context.bzl", "CONTEXT_ATTRS", "compilation_contexts")
load(":expand.bzl", "expand_flags")
load(":linking_context.bzl", "TOOLCHAINS", "linking_context", "objects_to_link", "openmp_attrs", "openmp_deps")
load(":sources.bzl", "check_folders", "prebuilt", "private_headers")

visibility(["//bazel/...", "//tests/..."])

LIBRARY_ATTRS = CONTEXT_ATTRS | COMPILE_ATTRS | openmp_attrs("linkopts") | {
    "additional_linker_inputs": attr.label_list(doc = "Files that `linkopts` name by `$(location)`.", allow_files = True),
    "alwayslink": attr.bool(doc = "Link the objects that nothing refers to as well, such as those that only register something."),
    "conlyopts": attr.string_list(doc = "GCC flags for C."),
    "copts": attr.string_list(doc = "GCC flags."),
    "cxxopts": attr.string_list(doc = "GCC flags for C++."),
    "linkopts": attr.string_list(doc = "Flags for every link that takes this library."),
    "srcs": attr.label_list(doc = "C, C++ and assembly files, and `.o`, `.a` and `.so` files to link. Any other file is a private header.", allow_files = True),
}

def build_library(ctx):
    """Compiles the sources of a rule with LIBRARY_ATTRS.

    Args:
        ctx: The rule context.

    Returns:
        The objects, and the library's CcInfo.
    """
    for source in ctx.files.srcs:
        if source.extension == "cu":
            fail("%s lists %s, which only nvcc compiles. Use cuda_library." % (ctx.label, source.short_path))
    refuse_unknown_names(ctx)
    contexts = compilation_contexts(ctx, private_headers(ctx))
    copts = expand_flags(ctx, "copts")
    built = prebuilt(ctx)
    objects = compile_sources(ctx, contexts.private, {
        "assembly": copts,
        "c": copts + expand_flags(ctx, "conlyopts"),
        "c++": copts + expand_flags(ctx, "cxxopts"),
    }) + built.objects
    return objects, CcInfo(
        compilation_context = contexts.public,
        linking_context = linking_context(
            ctx,
            objects_to_link(ctx, objects, ctx.attr.alwayslink) + built.libraries,
            ctx.attr.deps + ctx.attr.implementation_deps + openmp_deps(ctx),
            expand_flags(ctx, "linkopts"),
            ctx.files.additional_linker_inputs,
        ),
    )

def _cpp_library_impl(ctx):
    objects, cc_info = build_library(ctx)
    return [DefaultInfo(files = depset(objects)), cc_info, check_folders(ctx)]

cpp_library = rule(
    doc = """Like `cc_library`, but preprocesses in an action of its own, batches files and declares memory.

It gives and takes `CcInfo`, so it mixes with the `cc_*` rules. Its default outputs are its objects.
""",
    implementation = _cpp_library_impl,
    attrs = LIBRARY_ATTRS,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = TOOLCHAINS,
)
