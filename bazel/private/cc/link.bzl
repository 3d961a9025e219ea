"""Links programs and shared libraries."""

load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/cuda:device_link.bzl", "without_overlaps")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":one_copy.bzl", "one_copy_of")

visibility(["//bazel/...", "//tests/..."])

LINK_ATTRS = {
    # These two make a device link, where the dependencies' own overlap.
    "_cuda_toolkit": attr.label(default = "//toolchains/cuda:toolkit_if_any"),
    "_driver": attr.label(default = "//tools/rules_torch/actions:driver", cfg = "exec"),
    # Packages find the licence of GCC's runtime here, and on Windows its DLLs.
    "_gcc_runtime": attr.label(default = "//toolchains/gcc:runtime"),
}

def shared_file(library):
    """Returns the shared library of a LibraryToLink that has no static form, else None."""
    if library.pic_static_library or library.static_library:
        return None
    return library.resolved_symlink_dynamic_library or library.dynamic_library

def _library_arguments(library, whole, lazy_objects):
    """Returns the files of a LibraryToLink, and the flags that go before and after them."""
    objects = library.pic_objects or library.objects
    archive = library.pic_static_library or library.static_library
    if objects and (whole or library.alwayslink):
        return [], objects, []
    if objects and lazy_objects:
        return ["-Wl,--start-lib"], objects, ["-Wl,--end-lib"]
    if archive:
        return (["-Wl,--whole-archive"], [archive], ["-Wl,--no-whole-archive"]) if library.alwayslink else ([], [archive], [])
    return [], [library.resolved_symlink_interface_library or shared_file(library)], []

def link(ctx, output, linker_inputs, whole, flags, inputs = [], memory_mb = 2000, own_copies = []):
    """Declares a link action.

    Args:
        ctx: A rule context, with the `cpp` fragment.
        output: The file to write.
        linker_inputs: A list of LinkerInput, in link order.
        whole: The labels whose objects are all linked, needed or not.
        flags: GCC flags, which stand before the libraries. `{}` is the output's file name.
        inputs: Files that the flags name.
        memory_mb: The linker's peak memory.
        own_copies: The labels of libraries with `one_copy` that are linked even if a dependency holds them.
    """
    gcc = gcc_of(ctx)
    arguments = ctx.actions.args().use_param_file("@%s")
    arguments.add_all(gcc.link_flags).add("-o", output).add_all([flag.replace("{}", output.basename) for flag in flags])
    files = list(inputs)
    copies = one_copy_of(linker_inputs, own_copies)
    arguments.add_all(copies.forwarders)
    for linker_input in without_overlaps(ctx, [each for each in linker_inputs if each.owner not in copies.replaced]):
        for library in linker_input.libraries:
            before, members, after = _library_arguments(library, linker_input.owner in whole, gcc.format.lazy_objects)
            arguments.add_all(before).add_all(members).add_all(after)
            files.extend(members)
        arguments.add_all(linker_input.user_link_flags)
        files.extend(linker_input.additional_inputs)
    arguments.add_all(ctx.fragments.cpp.linkopts).add_all(gcc.link_libraries)
    ctx.actions.run(
        executable = gcc.driver,
        arguments = [arguments],
        inputs = depset(files, transitive = [gcc.link_files]),
        outputs = [output],
        env = gcc.env,
        mnemonic = "Link",
        progress_message = "Linking %{output}",
        resource_set = memory(memory_mb),
        toolchain = None,
    )
