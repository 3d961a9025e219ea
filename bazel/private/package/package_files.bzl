"""Files of a package, and where they go."""

load("//bazel/base:paths.bzl", "path_in_repository")
load(":providers.bzl", "PackagePartInfo")

visibility(["//bazel/...", "//tests/..."])

def _path_in_package(file):
    package = file.owner.package
    return path_in_repository(file).removeprefix(package + "/" if package else "")

def _package_files_impl(ctx):
    if ctx.attr.flatten and ctx.attr.strip_prefix:
        fail("`flatten` and `strip_prefix` are both set, but `flatten` already removes every folder. Set one of them.")
    options = ["exclude", "executable", "flatten", "include", "prefix", "renames", "strip_prefix"]
    files = depset(ctx.files.srcs)
    return [
        DefaultInfo(files = files),
        PackagePartInfo(
            data = {option: getattr(ctx.attr, option) for option in options} | {
                "label": str(ctx.label),
                "sources": {file.path: _path_in_package(file) for file in ctx.files.srcs},
            },
            inputs = files,
            kind = "files",
        ),
    ]

package_files = rule(
    doc = """Maps files to paths in a `package_tree`.

A file's path starts as its path inside its own Bazel package, whether it is a source or generated.
A generated directory stands for the files in it.
""",
    implementation = _package_files_impl,
    attrs = {
        "exclude": attr.string_list(doc = "Patterns of final paths to leave out. `*` also matches `/`."),
        "executable": attr.bool(doc = "Give the files mode 755, not 644."),
        "flatten": attr.bool(doc = "Keep only each file's base name."),
        "include": attr.string_list(doc = "If given, the patterns of the only final paths to keep."),
        "prefix": attr.string(doc = "The folder to put in front of each path."),
        "renames": attr.string_dict(doc = "From a starting path to a path below `prefix`."),
        "srcs": attr.label_list(doc = "Files and generated directories.", allow_files = True),
        "strip_prefix": attr.string(doc = "The folder to take off each path. Every path must start with it."),
    },
    provides = [PackagePartInfo],
)
