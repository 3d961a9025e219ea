"""A conda package."""

load(":names.bzl", "conda_build_string")
load(":pack.bzl", "INTERPRETER_ATTRS", "PACK_ATTRS", "PACK_TOOLCHAINS", "pack")
load(":providers.bzl", "PackageTreeInfo")

visibility(["//bazel/...", "//tests/..."])

def _conda_package_impl(ctx):
    tree = ctx.attr.tree[PackageTreeInfo]
    name = (ctx.attr.package_name or tree.metadata["distribution"]).lower()
    build = conda_build_string(tree.variant, ctx.attr.build_number, tree.local_word)
    return pack(
        ctx,
        "conda",
        "%s-%s-%s.conda" % (name, tree.metadata["public_version"], build),
        {"conda_build": build, "conda_build_number": ctx.attr.build_number, "conda_name": name},
    )

conda_package = rule(
    doc = """Writes a `package_tree` as a `.conda` package, and fails if the audit finds it unsound.

It depends on conda's own packages for the shared components. The output groups are `wheel`'s.
""",
    implementation = _conda_package_impl,
    attrs = PACK_ATTRS | INTERPRETER_ATTRS | {
        "build_number": attr.int(doc = "Tells rebuilds of one version apart."),
        "package_name": attr.string(doc = "The name that conda knows. The default is the tree's `distribution`."),
    },
    toolchains = PACK_TOOLCHAINS,
)
