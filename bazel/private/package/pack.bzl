"""What the three package formats share: the action that stages, packs and audits."""

load("@rules_torch_pins//:pins.bzl", "PINS", "pinned")
load("//bazel/base:paths.bzl", "join")
load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/private:resources.bzl", "memory")
load("//toolchains/gcc:toolchain.bzl", "GCC_TOOLCHAIN", "gcc_of")
load(":components.bzl", "LinkedFromInfo", "bundle_of", "components_of", "describe_component", "downloads")
load(":platforms.bzl", "platform_of")
load(":providers.bzl", "PackageTreeInfo")

visibility(["//bazel/...", "//tests/..."])

PACK_ATTRS = {
    "max_size_mb": attr.int(doc = "If given, the audit refuses a larger file."),
    "tree": attr.label(doc = "The `package_tree` to write.", providers = [PackageTreeInfo], mandatory = True),
    "waive": attr.string_dict(doc = "From a check of the audit to the reason that its errors count as warnings."),
    "_packer": attr.label(default = "//tools/rules_torch/actions:package", cfg = "exec"),
    "_patchelf": attr.label(default = pinned("patchelf", "bin/patchelf"), allow_single_file = True),
    "_patchelf_files": attr.label(default = pinned("patchelf", "files")),
}

# An archive has no such attribute, so that it needs no Python.
INTERPRETER_ATTRS = {"_interpreter": attr.label(default = "//toolchains/python:executable", allow_single_file = True)}

PACK_TOOLCHAINS = [GCC_TOOLCHAIN]

_RECORDS = {"audit": ".audit.json", "provenance": ".provenance.json", "sbom": ".cdx.json"}

_PLATFORM_FIELDS = ["conda_depends", "conda_subdir", "library_dir", "scripts", "site_packages", "tag"]

_VARIANT_FIELDS = ["arch_codes", "archs", "cuda", "cuda_version", "cxx11_abi", "debug", "distributed", "linkage", "platform", "python"]

def full_version(tree):
    """Returns a PackageTreeInfo's version with its local part, such as `2.6.0+cu121`."""
    return "{public_version}+{local_version}".format(**tree.metadata).removesuffix("+")

def tool_bundles(gcc, variant):
    """Returns the names of the bundles that have a part in making every package of a variant."""
    bundles = [bundle_of(file.owner) for file in gcc.link_files.to_list()]
    bundles += [variant.cuda + "-toolkit", "patchelf", "pypi-formats", "pypi-package", "python-tools"]
    return depset([name for name in bundles if name in PINS]).to_list()

def packing_facts(ctx, variant):
    """Returns the fields of a package's description that follow from the variant alone."""
    gcc = gcc_of(ctx)
    return {
        "platform": {field: getattr(platform_of(variant), field) for field in _PLATFORM_FIELDS},
        "tools": {"ar": gcc.ar.path, "objcopy": gcc.objcopy.path, "patchelf": ctx.file._patchelf.path, "strip": gcc.strip.path},
        "variant": {field: getattr(variant, field) for field in _VARIANT_FIELDS},
    }

def _toolchain(gcc, variant, format, binaries):
    bundles = tool_bundles(gcc, variant) + depset(transitive = [target[LinkedFromInfo].tools for target in binaries]).to_list()
    if format != "archive":
        bundles.append("python-" + variant.python)
    pins = {pin["sha256"]: pin for bundle in depset([name for name in bundles if name in PINS]).to_list() for pin in downloads(PINS[bundle])}
    return sorted(pins.values(), key = lambda pin: pin["purl"])

def pack(ctx, format, file_name, options = {}, static_inputs = None):
    """Declares a package, with its audit, SBOM, provenance and debug symbols.

    Args:
        ctx: The context of a rule with PACK_ATTRS and PACK_TOOLCHAINS.
        format: `wheel`, `archive` or `conda`.
        file_name: The package's file name.
        options: The format's own fields of the description.
        static_inputs: For a static archive, the files that stand for the tree's binaries.

    Returns:
        The rule's providers.
    """
    tree = ctx.attr.tree[PackageTreeInfo]
    gcc = gcc_of(ctx)
    facts = packing_facts(ctx, tree.variant)

    # An archive's action is the same for every Python.
    has_python = format != "archive"
    sections = ["native", "python"] if has_python else ["native"]
    parts = [each for each in tree.parts if each.section in sections]
    linked = [each for each in tree.linked if each.section in sections] if static_inputs == None else []
    binaries = [each.target for each in linked] if static_inputs == None else tree.libraries
    components = components_of(binaries)

    description = ctx.actions.declare_file(ctx.label.name + ".package.json")
    ctx.actions.write(description, json.encode(options | {
        kind: [each.part.data | ({} if kind == "cmake" else {"section": each.section}) for each in parts if each.part.kind == kind]
        for kind in ("cmake", "files", "templates")
    } | {
        "components": [describe_component(component) for component in components],
        "format": format,
        "gpu_codes": sorted(depset(transitive = [target[LinkedFromInfo].gpu_codes for target in binaries]).to_list()),
        "interpreter": ctx.file._interpreter.path if has_python else None,
        # Without its repository, whose name differs between WORKSPACE and Bzlmod.
        "label": "//%s:%s" % (ctx.label.package, ctx.label.name),
        "linked": [{"label": str(each.target.label), "path": each.path, "section": each.section, "source": each.file.path} for each in linked],
        "max_size_mb": ctx.attr.max_size_mb,
        "metadata": tree.metadata,
        "platform": facts["platform"] | ({} if has_python else {"site_packages": ""}),
        "root": tree.root,
        "toolchain": _toolchain(gcc, tree.variant, format, binaries),
        "tools": facts["tools"],
        "variant": facts["variant"] | ({} if has_python else {"python": ""}),
        "waive": ctx.attr.waive,
    }))

    # In a folder of the target's own, so that two targets may give files of one name.
    path = join(ctx.label.name + ".dist", file_name)
    package = ctx.actions.declare_file(path)
    records = {group: ctx.actions.declare_file(path + suffix) for group, suffix in _RECORDS.items()}
    common = depset([description] + [each.file for each in linked], transitive = [gcc.binutils_files])
    contents = depset(
        tree.metadata_files + ctx.files._patchelf_files + (static_inputs or []) + ([ctx.file._interpreter] if has_python else []) +
        [file for component in components for file in component.licenses + component.libraries],
        transitive = [common] + [each.part.inputs for each in parts],
    )
    run_python(
        ctx,
        ctx.attr._packer,
        [description.path, package.path],
        contents,
        [package] + records.values(),
        "Package",
        progress_message = "Packing and auditing " + file_name,
        resource_set = memory(2000),
    )

    # Develop mode builds the last two, and installs from them.
    groups = {group: depset([file]) for group, file in records.items()} | {"contents": contents, "description": depset([description])}
    if linked:
        symbols = ctx.actions.declare_file(path.removesuffix("." + package.extension) + "-debug-symbols.zip")
        run_python(
            ctx,
            ctx.attr._packer,
            ["--debug-symbols", description.path, symbols.path],
            common,
            [symbols],
            "DebugSymbols",
            progress_message = "Packing " + symbols.basename,
            resource_set = memory(2000),
        )
        groups["debug_symbols"] = depset([symbols])
    return [DefaultInfo(files = depset([package])), OutputGroupInfo(**groups)]
