"""Headers, include paths and defines: what a library takes from its dependencies and hands on."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/base:paths.bzl", "join", "package_dirs")
load(":expand.bzl", "expand_defines")

visibility(["//bazel/...", "//tests/..."])

CONTEXT_ATTRS = {
    "additional_compiler_inputs": attr.label_list(doc = "Files that flags name by `$(location)`, or sources by `.incbin`.", allow_files = True),
    "defines": attr.string_list(doc = "Macros for this target and all that depend on it."),
    "deps": attr.label_list(doc = "Libraries, of any rule that gives `CcInfo`.", providers = [CcInfo]),
    "hdrs": attr.label_list(doc = "Files and generated folders that dependents may include.", allow_files = True),
    "implementation_deps": attr.label_list(doc = "Libraries whose headers and macros do not reach dependents.", providers = [CcInfo]),
    "includes": attr.string_list(doc = "Include folders for this target and all that depend on it, relative to the package."),
    "local_defines": attr.string_list(doc = "Macros for this target alone."),
    "local_includes": attr.string_list(doc = "Include folders for this target alone."),
}

def _merge(own, deps):
    return cc_common.merge_compilation_contexts(
        compilation_contexts = own + [dep[CcInfo].compilation_context for dep in deps],
    )

def compilation_contexts(ctx, private_headers):
    """Builds the compilation contexts of a rule with CONTEXT_ATTRS.

    Args:
        ctx: The rule context.
        private_headers: The files of `srcs` that are only included.

    Returns:
        A struct: `public` is for dependents, and `private` for the target's own sources.
    """
    root = ctx.label.workspace_root
    own = cc_common.create_compilation_context(
        headers = depset(ctx.files.hdrs + private_headers),
        includes = depset(package_dirs(ctx, ctx.attr.includes)),
        quote_includes = depset([join(root), join(ctx.bin_dir.path, root)]),
        defines = depset(expand_defines(ctx, "defines")),
    )
    local = cc_common.create_compilation_context(
        headers = depset(ctx.files.additional_compiler_inputs),
        includes = depset(package_dirs(ctx, ctx.attr.local_includes)),
        defines = depset(expand_defines(ctx, "local_defines")),
    )
    return struct(
        public = _merge([own], ctx.attr.deps),
        private = _merge([local, own], ctx.attr.deps + ctx.attr.implementation_deps),
    )

def preprocessor_arguments(ctx, context):
    """Returns a compilation context as GCC's arguments.

    Args:
        ctx: A rule context.
        context: A CompilationContext.

    Returns:
        An Args.
    """
    arguments = ctx.actions.args()
    arguments.add_all(context.defines, format_each = "-D%s")

    # A batch names its files from the root.
    arguments.add("-iquote", ".")
    arguments.add_all(context.quote_includes, before_each = "-iquote")
    arguments.add_all(context.includes, format_each = "-I%s")
    arguments.add_all(context.system_includes, before_each = "-isystem")
    arguments.add_all(context.external_includes, before_each = "-isystem")
    return arguments

_PREPROCESSOR_OPTIONS = ("-D", "-I", "-U", "-idirafter", "-imacros", "-include", "-iquote", "-isystem")

def without_preprocessor_flags(flags):
    """Leaves out the flags that only the preprocessor reads, so that they key no compile.

    Args:
        flags: A list of GCC flags.

    Returns:
        The others.
    """
    kept = []
    is_value = False
    for flag in flags:
        if not is_value and not flag.startswith(_PREPROCESSOR_OPTIONS):
            kept.append(flag)
        is_value = not is_value and flag in _PREPROCESSOR_OPTIONS
    return kept
