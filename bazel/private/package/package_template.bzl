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

`@NAME@` gives a value as text, and `@py:NAME@` as a Python literal.

| Name | Text | Python |
|---|---|---|
| `NAME`, `COMMIT` | The tree's `distribution` and `commit` | A string |
| `VERSION`, `PUBLIC_VERSION`, `LOCAL_VERSION` | `2.6.0+cu121`, `2.6.0`, `cu121` | A string |
| `CUDA` | `cu121` or `cpu` | A string |
| `CUDA_VERSION` | `12.1`, or empty | A string or `None` |
| `CUDA_ARCHS`, `CUDA_ARCH_CODES` | `8.0;9.0+PTX`, `sm_80;sm_90;compute_90` | A list |
| `PYTHON` | `3.12`; empty in an archive | A string |
| `PLATFORM`, `FORMAT` | `linux_x86_64`; `wheel`, `archive` or `conda` | A string |
| `CXX11_ABI`, `DEBUG`, `DISTRIBUTED` | `1` or `0` | `True` or `False` |
""",
    implementation = _package_template_impl,
    attrs = {
        "path": attr.string(doc = "The file's path in the tree.", mandatory = True),
        "template": attr.label(doc = "The text to fill in.", allow_single_file = True, mandatory = True),
        "values": attr.string_dict(doc = "More names, in capitals, and their values."),
    },
    provides = [PackagePartInfo],
)
