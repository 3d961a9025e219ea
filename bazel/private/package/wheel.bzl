"""A wheel."""

load(":names.bzl", "wheel_name")
load(":pack.bzl", "INTERPRETER_ATTRS", "PACK_ATTRS", "PACK_TOOLCHAINS", "full_version", "pack")
load(":platforms.bzl", "platform_of")
load(":providers.bzl", "PackageTreeInfo")

def _wheel_impl(ctx):
    tree = ctx.attr.tree[PackageTreeInfo]
    python = "cp" + tree.variant.python.replace(".", "")
    words = [wheel_name(tree.metadata["distribution"]), full_version(tree), python, python, platform_of(tree.variant).tag]
    return pack(ctx, "wheel", "-".join(words) + ".whl")

wheel = rule(
    doc = """Writes a `package_tree` as a wheel, and fails if the audit finds it unsound.

The output groups are `audit`, `debug_symbols`, `provenance` and `sbom`.
""",
    implementation = _wheel_impl,
    attrs = PACK_ATTRS | INTERPRETER_ATTRS,
    toolchains = PACK_TOOLCHAINS,
)
