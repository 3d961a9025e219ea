"""A vendor's libraries."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":linking_context.bzl", "TOOLCHAINS", "library_to_link", "linking_context")
load(":one_copy.bzl", "declare_one_copy")

visibility(["//bazel/...", "//tests/..."])

def _prebuilt_library_impl(ctx):
    libraries = [
        library_to_link(ctx, pic_static_library = archive, alwayslink = ctx.attr.alwayslink)
        for archive in ctx.files.archives
    ] + [library_to_link(ctx, dynamic_library = library) for library in ctx.files.shared]
    kept = ctx.files.shared if ctx.attr.keep_needed else []
    linkopts = ["-Wl,--push-state,--no-as-needed,%s,--pop-state" % library.path for library in kept] + ctx.attr.linkopts
    return [CcInfo(
        compilation_context = cc_common.merge_compilation_contexts(
            compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
        ),
        linking_context = linking_context(ctx, libraries, ctx.attr.deps, linkopts, kept + declare_one_copy(ctx)),
    )]

prebuilt_library = rule(
    doc = "Libraries that are already built. Their headers come from a `cpp_library` in `deps`.",
    implementation = _prebuilt_library_impl,
    attrs = {
        "alwayslink": attr.bool(doc = "Link every member of `archives`."),
        "archives": attr.label_list(doc = "Static libraries of position-independent code.", allow_files = [".a"]),
        "deps": attr.label_list(doc = "Their headers, their `component`, and the libraries that they need.", providers = [CcInfo]),
        "keep_needed": attr.bool(doc = "Load `shared` even where none of its symbols is used."),
        "linkopts": attr.string_list(doc = "Flags for every link that takes them."),
        "one_copy": attr.string(doc = "For `archives` that hold state: a regular expression for the start of their functions' names. Shared libraries and programs then call the copy in a `cpp_shared_library` that they depend on, if it has one and no `version_script`."),
        "shared": attr.label_list(doc = "Shared libraries, named by soname.", allow_files = True),
        "_one_copy": attr.label(default = "//tools/rules_torch/actions:one_copy", cfg = "exec"),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = TOOLCHAINS,
)
