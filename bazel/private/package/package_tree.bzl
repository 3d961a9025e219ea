"""The one description that wheels, archives and conda packages are written from."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_torch_pins//:pins.bzl", "PINS")
load("//bazel/base:paths.bzl", "path_in_repository")
load("//bazel/base:providers.bzl", "VariantInfo")
load("//bazel/flags:local_version.bzl", "FOR_PACKAGES", "TARGETS_OWN", "fill")
load(":components.bzl", "components_of", "license_names", "linked_from")
load(":names.bzl", "variant_words")
load(":platforms.bzl", "platform_of")
load(":providers.bzl", "PackagePartInfo", "PackageTreeInfo")

visibility(["//bazel/...", "//tests/..."])

_METADATA_ATTRS = {
    "author": attr.string(doc = "The project's author."),
    "classifiers": attr.string_list(doc = "Trove classifiers."),
    "commit": attr.string(doc = "The source's commit, for templates, `build-hash` and the provenance."),
    "conda_depends": attr.string_list(doc = "What `requires` names, as conda match specs."),
    "console_scripts": attr.string_dict(doc = "From a command's name to `module:function`."),
    "distribution": attr.string(doc = "The name that pip knows.", mandatory = True),
    "entry_points": attr.string_list_dict(doc = "From a group to lines of `name = module:attribute`."),
    "extras": attr.string_list_dict(doc = "From an extra's name to its requirements."),
    "homepage": attr.string(doc = "The project's address."),
    "keywords": attr.string_list(doc = "Words to find the project by."),
    "license": attr.string(doc = "The project's own licence, as an SPDX expression."),
    "limited_api": attr.string(doc = "The oldest Python, such as `3.10`, if the modules use only its limited API. The wheel is then tagged abi3."),
    "requires": attr.string_list(doc = "PEP 508 requirements. Use markers, not `select`, for a Python or a platform. Those of shared components are added."),
    "requires_python": attr.string(doc = "The Pythons of the whole release.", default = ">=3.10"),
    "stable_abi": attr.string(doc = "The oldest torch, such as `2.10`, if the modules use only its stable ABI. The audit checks that."),
    "summary": attr.string(doc = "One line about the project."),
}

_ATTRS = _METADATA_ATTRS | {
    "description": attr.label(doc = "A Markdown page about the project.", allow_single_file = True),
    "extensions": attr.label_keyed_string_dict(doc = "From a `cpp_shared_library` to the module that it is, such as `torch._C`, or to its exact path, such as `pkg/_ops.so`.", aspects = [linked_from]),
    "libraries": attr.label_list(doc = "Shared libraries for `ROOT/lib`.", aspects = [linked_from]),
    "license_files": attr.label_list(doc = "The project's own licence files.", allow_files = True),
    "local_version": attr.string(doc = "The template of the version's part after `+`. `--local_version` overrides it.", default = FOR_PACKAGES),
    "local_word": attr.string(doc = "One more word for the part of the version after `+`."),
    "metadata": attr.label_list(doc = "A `pyproject.toml` and the files that it names, or the files of a `.dist-info` folder, for wheels. Other attributes add to what they say.", allow_files = True),
    "native": attr.label_list(doc = "Files of all formats. Their paths start in `root`.", providers = [PackagePartInfo]),
    "programs": attr.label_list(doc = "Programs for `ROOT/bin`.", aspects = [linked_from]),
    "python": attr.label_list(doc = "Files that archives leave out. Their paths start in site-packages.", providers = [PackagePartInfo]),
    "python_libraries": attr.label_list(doc = "Shared libraries for `ROOT/lib` that archives leave out.", aspects = [linked_from]),
    "root": attr.string(doc = "The Python package that holds `lib`, `bin`, `include` and `share`.", mandatory = True),
    "torch_requirement": attr.string(doc = "Replaces the exact requirement on torch, such as `torch=={torch}.*`. It takes the placeholders of `--local_version`."),
    "version": attr.string(doc = "The version, without a local part. `--package_version` overrides it.", mandatory = True),
    "_local_version": attr.label(default = "//bazel/flags:local_version"),
    "_torch": attr.label(default = "//bazel/flags:torch"),
    "_variant": attr.label(default = "//bazel/flags:variant"),
}

def _made_of(text, others):
    return all([character.isalnum() or character in others for character in text.elems()])

def _version(ctx, variant):
    version = variant.version or ctx.attr.version
    source = "--package_version" if variant.version else "`version`"
    if "+" in version:
        fail("%s is %r, but the part after + follows from the flags. Write %r." % (source, version, version.partition("+")[0]))
    if not version[:1].isdigit() or not _made_of(version, "."):
        fail("%s is %r, which is not a version in normal form. Write it like 2.6.0, 2.6.0rc1 or 2.7.0.dev20250101." % (source, version))
    return version

def _local_version(ctx, variant, words, torch):
    asked = ctx.attr._local_version[BuildSettingInfo].value
    source = "`local_version`" if asked == TARGETS_OWN else "--local_version"
    template = asked.replace(TARGETS_OWN, ctx.attr.local_version)
    local = fill(template, source, words, torch, variant.cxx11_abi)
    if local and not all([word.isalnum() for word in local.split(".")]):
        fail("%s is %r and gives %r, which cannot follow a version's +. Use letters and digits, with dots between them." % (source, template, local))
    return local

def _metadata_files(ctx):
    """Names each file by its path from the folder of pyproject.toml or METADATA."""
    paths = {file.path: path_in_repository(file) for file in ctx.files.metadata}
    tops = [path.rpartition("/")[0] for path in paths.values() if path.rpartition("/")[2] in ("METADATA", "pyproject.toml")]
    if paths and len(tops) != 1:
        fail("`metadata` of %s has %d files named pyproject.toml or METADATA. List exactly one." % (ctx.label, len(tops)))
    return {file: path.removeprefix(tops[0] + "/") for file, path in paths.items()}

def _extension(ctx, platform, target, module):
    if "/" in module:
        return _linked("python", target, [], module.removeprefix("./"))
    words = module.split(".")
    if not all(words) or not _made_of(module, "._"):
        fail("The module of %s is %r. Write it as `import` takes it, such as \"%s._C\"." % (target.label, module, ctx.attr.root))
    return _linked("python", target, words[:-1], words[-1] + (".abi3.so" if ctx.attr.limited_api else platform.extension_suffix))

def _linked(section, target, folder, name = None):
    files = target[DefaultInfo].files.to_list()
    if len(files) != 1 or files[0].extension == "a":
        fail("%s is not one shared library or program. List a cpp_shared_library or a cpp_binary." % target.label)
    return struct(file = files[0], path = "/".join(folder + [name or files[0].basename]), section = section, target = target)

def _package_tree_impl(ctx):
    variant = ctx.attr._variant[VariantInfo]
    platform = platform_of(variant)
    name = ctx.attr.distribution
    if not name[:1].isalnum() or not name[-1:].isalnum() or not _made_of(name, "._-"):
        fail("`distribution` is %r, which pip does not take. Use letters and digits, with . _ or - between them." % name)
    for target in ctx.attr.python:
        if target[PackagePartInfo].kind == "cmake":
            fail("%s is a cmake_package. Move it from `python` to `native`." % target.label)

    linked = [_linked("native", target, [platform.library_dir]) for target in ctx.attr.libraries]
    linked += [_linked("native", target, ["bin"]) for target in ctx.attr.programs]
    linked += [_linked("python", target, [ctx.attr.root, platform.library_dir]) for target in ctx.attr.python_libraries]
    linked += [_extension(ctx, platform, target, module) for target, module in ctx.attr.extensions.items()]
    torches = [each.version for each in components_of([each.target for each in linked]) if each.wheel_dir == "torch/lib"]
    torch = torches[0] if torches else PINS["pytorch"].version
    words = variant_words(variant, ctx.attr.local_word, chose_abi = not torches or ctx.attr._torch[BuildSettingInfo].value == "source")

    return [PackageTreeInfo(
        libraries = ctx.attr.libraries,
        linked = linked,
        local_word = ctx.attr.local_word,
        metadata = {key: getattr(ctx.attr, key) for key in _METADATA_ATTRS} | {
            "declared": _metadata_files(ctx),
            "declared_version": ctx.attr.version,
            "description": ctx.file.description.path if ctx.file.description else None,
            "license_files": license_names(ctx.files.license_files),
            "local_version": _local_version(ctx, variant, words, torch),
            "public_version": _version(ctx, variant),
            "torch_requirement": fill(ctx.attr.torch_requirement, "`torch_requirement`", words, torch, variant.cxx11_abi),
        },
        metadata_files = ctx.files.description + ctx.files.license_files + ctx.files.metadata,
        parts = [
            struct(part = target[PackagePartInfo], section = section)
            for section in ("native", "python")
            for target in getattr(ctx.attr, section)
        ],
        root = ctx.attr.root,
        variant = variant,
    )]

package_tree = rule(
    doc = """Describes a project's files and metadata, for `wheel`, `archive` and `conda_package`.

Requirements, search paths, bundled libraries and licence files follow from the `component` targets
that its binaries were linked from. List every library of yours that is loaded: the audit names a missing one.

| Attribute | In a wheel or conda package | In an archive |
|---|---|---|
| `libraries` | `ROOT/lib/` | `TOP/lib/` |
| `programs` | `ROOT/bin/` | `TOP/bin/` |
| `native` | Below `ROOT/` | Below `TOP/` |
| `python_libraries` | `ROOT/lib/` | Left out |
| `extensions` | The module's path, with the Python's suffix, or an exact path such as `pkg/_ops.so` | Left out |
| `python` | Below site-packages | Left out |

Two files may share a path only if their bytes are equal. Binaries are stripped, except in a `--config=debug` wheel or conda package.
Each gets a DT_RPATH to `ROOT/lib` and to the required packages' folders, which `LD_LIBRARY_PATH` cannot override.
It does not reach what a vendor's library opens later by `dlopen`, such as cuDNN's engines.
""",
    implementation = _package_tree_impl,
    attrs = _ATTRS,
    provides = [PackageTreeInfo],
)
