"""A shared library or a Python extension module."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":expand.bzl", "expand_flags")
load(":link.bzl", "LINK_ATTRS", "link", "shared_file")
load(":linking_context.bzl", "TOOLCHAINS", "library_to_link", "linking_context", "openmp_attrs", "openmp_deps")
load(":one_copy.bzl", "one_copy_of")

visibility(["//bazel/...", "//tests/..."])

def _shared_only(linker_inputs):
    """Returns what is left of linker inputs once their static libraries are linked in."""
    kept = []
    for linker_input in linker_inputs:
        libraries = [library for library in linker_input.libraries if shared_file(library)]
        if libraries:
            kept.append(linker_input if len(libraries) == len(linker_input.libraries) else cc_common.create_linker_input(
                owner = linker_input.owner,
                libraries = depset(libraries),
            ))
    return kept

def _cpp_shared_library_impl(ctx):
    format = gcc_of(ctx).format
    name = ctx.attr.out or "lib%s.so" % ctx.label.name
    output = ctx.actions.declare_file(name.removesuffix(".so") + format.shared_suffix if name.endswith(".so") else name)
    merged = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    linker_inputs = linking_context(ctx, [], ctx.attr.deps + ctx.attr.implementation_deps + openmp_deps(ctx)).linker_inputs.to_list()

    flags = format.shared_flags + ([] if ctx.attr.allow_undefined else format.defined_flags)
    if ctx.attr.keep_needed:
        flags.append("-Wl,--no-as-needed")
    flags += ["-Wl,--version-script," + script.path for script in ctx.files.version_script]

    own_copies = [library.label for library in ctx.attr.own_copies]

    # A version script would hide the exports.
    copies = one_copy_of([] if ctx.attr.version_script else linker_inputs, own_copies)
    link(
        ctx,
        output,
        linker_inputs,
        whole = [dep.label for dep in ctx.attr.deps + ctx.attr.implementation_deps],
        flags = flags + expand_flags(ctx, "linkopts") + [file.path for file in copies.exports],
        inputs = copies.exports + ctx.files.version_script + ctx.files.additional_linker_inputs,
        memory_mb = ctx.attr.memory_mb,
        own_copies = own_copies,
    )

    own = cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset([library_to_link(ctx, dynamic_library = output)]),
        additional_inputs = depset(copies.offers),
    )
    return [
        DefaultInfo(files = depset([output])),
        CcInfo(
            compilation_context = merged.compilation_context,
            linking_context = cc_common.create_linking_context(
                linker_inputs = depset([own] + _shared_only(linker_inputs), order = "topological"),
            ),
        ),
    ]

cpp_shared_library = rule(
    doc = """Links a shared library. Its soname is its file name.

Direct dependencies are linked whole, in order; indirect ones as needed, unless they set
`alwayslink`. The symbols of prebuilt static libraries are hidden. Dependents get the headers of
`deps`, and link against this library.
""",
    implementation = _cpp_shared_library_impl,
    attrs = LINK_ATTRS | openmp_attrs("linkopts") | {
        "additional_linker_inputs": attr.label_list(doc = "Files that `linkopts` name by `$(location)`.", allow_files = True),
        "allow_undefined": attr.bool(doc = "Link without `-z defs`, as a library that calls Python must."),
        "deps": attr.label_list(doc = "The libraries to link.", providers = [CcInfo]),
        "implementation_deps": attr.label_list(doc = "Libraries to link whose headers do not reach dependents.", providers = [CcInfo]),
        "keep_needed": attr.bool(doc = "Load every shared dependency, even one whose symbols are not used."),
        "linkopts": attr.string_list(doc = "Flags for this link alone."),
        "memory_mb": attr.int(doc = "The linker's peak memory.", default = 2000),
        "out": attr.string(doc = "The file's name. The default is `libNAME.so`. On Windows, `.so` becomes `.dll`."),
        "own_copies": attr.label_list(doc = "Dependencies with `one_copy` of which this library takes a private copy. Name the CUDA runtime if the library has kernels, and may be loaded after the shared copy's first use.", providers = [CcInfo]),
        "version_script": attr.label(doc = "Chooses the exported symbols.", allow_single_file = True),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = TOOLCHAINS,
)
