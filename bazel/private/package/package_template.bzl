"""A file that names the package's version or variant."""

load(":providers.bzl", "PackagePartInfo")

visibility(["//bazel/...", "//tests/..."])

def _package_template_impl(ctx):
    return [PackagePartInfo(
        data = {"label": str(ctx.label), "path": ctx.attr.path, "source": ctx.file.template.path, "values": ctx.attr.values},
        inputs = depset([ctx.file.template]),
        kind = "templates",
    )]

package_template = rule(
    doc = """A file of a `package_tree` that is filled in while packing, so that a new version compiles nothing.

`@NAME@` gives a value as text, and `@py:NAME@` as a Python literal. docs/packages.md lists the names.
""",
    implementation = _package_template_impl,
    attrs = {
        "path": attr.string(doc = "The file's path in the tree.", mandatory = True),
        "template": attr.label(doc = "The text to fill in.", allow_single_file = True, mandatory = True),
        "values": attr.string_dict(doc = "More names, in capitals, and their values."),
    },
    provides = [PackagePartInfo],
)
