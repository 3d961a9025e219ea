"""Programs and tests."""

load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":cpp_library.bzl", "LIBRARY_ATTRS", "build_library")
load(":link.bzl", "LINK_ATTRS", "link", "shared_file")
load(":linking_context.bzl", "TOOLCHAINS")
load(":sources.bzl", "check_folders")

visibility(["//bazel/...", "//tests/..."])

PROGRAM_ATTRS = LINK_ATTRS | {
    "data": attr.label_list(doc = "Files that the program reads when it runs.", allow_files = True),
}

def link_program(ctx, cc_info):
    """Links a program, with links to its shared libraries in a folder beside it.

    Args:
        ctx: The context of a rule with PROGRAM_ATTRS.
        cc_info: The program's objects and dependencies.

    Returns:
        A DefaultInfo.
    """
    format = gcc_of(ctx).format
    output = ctx.actions.declare_file(ctx.label.name + format.program_suffix)
    linker_inputs = cc_info.linking_context.linker_inputs.to_list()
    shared = {}
    for linker_input in linker_inputs:
        for file in [shared_file(library) for library in linker_input.libraries]:
            # A stub only serves the link: the driver supplies the real library.
            if file and file.basename not in shared and "/stubs/" not in file.path:
                shared[file.basename] = ctx.actions.declare_file("%s.libs/%s" % (ctx.label.name, file.basename))
                ctx.actions.symlink(output = shared[file.basename], target_file = file)
    link(ctx, output, linker_inputs, [ctx.label], format.program_flags)
    runfiles = ctx.runfiles(shared.values() + ctx.files.data)
    return DefaultInfo(
        executable = output,
        runfiles = runfiles.merge_all([data[DefaultInfo].default_runfiles for data in ctx.attr.data]),
    )

def _cpp_binary_impl(ctx):
    _, cc_info = build_library(ctx)
    return [link_program(ctx, cc_info), check_folders(ctx)]

_COMMON = {
    "attrs": LIBRARY_ATTRS | PROGRAM_ATTRS,
    "fragments": ["cpp"],
    "implementation": _cpp_binary_impl,
    "toolchains": TOOLCHAINS,
}

cpp_binary = rule(doc = "A program, compiled as `cpp_library` compiles.", executable = True, **_COMMON)

cpp_test = rule(doc = "A `cpp_binary` that is a test.", test = True, **_COMMON)
