"""A wheel."""

load(":names.bzl", "wheel_name")
load(":pack.bzl", "INTERPRETER_ATTRS", "PACK_ATTRS", "PACK_TOOLCHAINS", "full_version", "pack")
load(":platforms.bzl", "platform_of")
load(":providers.bzl", "PackageTreeInfo")

visibility(["//bazel/...", "//tests/..."])

def _wheel_impl(ctx):
    tree = ctx.attr.tree[PackageTreeInfo]
    abi = "cp" + (tree.metadata["limited_api"] or tree.variant.python).replace(".", "")
    tags = [abi.removesuffix("t"), "abi3" if tree.metadata["limited_api"] else abi]
    words = [wheel_name(tree.metadata["distribution"]), full_version(tree)] + tags + [platform_of(tree.variant).tag]
    return pack(ctx, "wheel", "-".join(words) + ".whl")

wheel = rule(
    doc = """Writes a `package_tree` as a wheel, and fails if the audit finds it unsound.

The output groups are `audit`, `debug_symbols`, `provenance` and `sbom`.
""",
    implementation = _wheel_impl,
    attrs = PACK_ATTRS | INTERPRETER_ATTRS,
    toolchains = PACK_TOOLCHAINS,
)
