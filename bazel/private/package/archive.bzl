"""A zip for C++ users, in libtorch's layout."""

load("//bazel/private/cc:link.bzl", "shared_file")
load(":components.bzl", "LinkedFromInfo")
load(":pack.bzl", "PACK_ATTRS", "PACK_TOOLCHAINS", "full_version", "pack")
load(":platforms.bzl", "platform_of")
load(":providers.bzl", "PackageTreeInfo")

visibility(["//bazel/...", "//tests/..."])

def _paths(files):
    return [file.path for file in files]

def _static_libraries(tree):
    """Returns the description and the input files of the static form of a tree's libraries.

    Objects are linked as the shared libraries link them, but each only once.
    """
    files = {each.target.label: each.file for each in tree.linked}
    own = {file.basename: None for file in files.values()}
    whole, taken, on_demand, prebuilt, shared, flags = {}, {}, {}, {}, {}, {}
    for target in tree.libraries:
        linked = target[LinkedFromInfo]
        name = files[target.label].basename.partition(".")[0].removeprefix("lib")
        for linker_input in linked.linker_inputs.to_list():
            # Flags that name files of the build mean nothing outside it.
            if not linker_input.additional_inputs:
                flags[tuple(linker_input.user_link_flags)] = None
            for library in linker_input.libraries:
                objects = library.pic_objects or library.objects
                if objects and (library.alwayslink or linker_input.owner in linked.direct_deps):
                    whole.setdefault(name, []).extend([file for file in objects if file not in taken])
                    taken.update({file: None for file in objects})
                elif objects:
                    on_demand.update({file: None for file in objects})
                elif not shared_file(library):
                    prebuilt[library.pic_static_library or library.static_library] = library.alwayslink
                elif shared_file(library).basename not in own:
                    shared[shared_file(library).basename] = None
    rest = [file for file in on_demand if file not in taken]
    description = {
        "link_flags": [flag for group in flags for flag in group],
        "on_demand": _paths(rest),
        "prebuilt": _paths([file for file, always in prebuilt.items() if not always]),
        "prebuilt_whole": _paths([file for file, always in prebuilt.items() if always]),
        "shared": shared.keys(),
        "whole": {name: _paths(objects) for name, objects in whole.items() if objects},
    }
    return description, taken.keys() + rest + prebuilt.keys()

def _archive_impl(ctx):
    tree = ctx.attr.tree[PackageTreeInfo]
    if not tree.libraries:
        fail("%s has no `libraries`, so an archive would hold nothing to link." % ctx.attr.tree.label)
    top = ctx.attr.top or "lib" + tree.root
    static, static_inputs = _static_libraries(tree) if ctx.attr.static else (None, None)
    words = [top] + (["cxx11-abi"] if tree.variant.cxx11_abi else []) + [
        "static" if ctx.attr.static else "shared",
        "with-deps" if ctx.attr.with_deps else "without-deps",
        full_version(tree),
    ]
    return pack(
        ctx,
        "archive",
        "-".join(words) + platform_of(tree.variant).archive_suffix + ".zip",
        {"static": static, "top": top, "with_deps": ctx.attr.with_deps},
        static_inputs,
    )

archive = rule(
    doc = """Writes the native part of a `package_tree` as a zip, and fails if the audit finds it unsound.

It builds nothing that needs Python. The output groups are `wheel`'s, but a static archive has no
`debug_symbols`: its objects keep theirs. Its CMake target links them with `--whole-archive`, so that registrations run.
If one calls the GPU driver directly, the user needs `libcuda.so` to link.
""",
    implementation = _archive_impl,
    attrs = PACK_ATTRS | {
        "static": attr.bool(doc = "Hold each library's objects as `libNAME.a`, and no programs."),
        "top": attr.string(doc = "The zip's one folder. The default is `lib` and the tree's `root`."),
        "with_deps": attr.bool(doc = "Carry the libraries of shared components too.", default = True),
    },
    toolchains = PACK_TOOLCHAINS,
)
