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

Each output group adds a file beside the wheel. None holds a time or a host name.

| Group | File beside the package | Content |
|---|---|---|
| `debug_symbols` | `NAME-debug-symbols.zip` | `.build-id/xx/yyyy.debug`. Unpack it and give gdb the folder with `set debug-file-directory`. A release build has symbol tables only. |
| `sbom` | `FILE.cdx.json` | CycloneDX 1.6: each component and tool with its locked hashes. The package holds a copy, without its own hash. |
| `provenance` | `FILE.provenance.json` | An unsigned in-toto statement with SLSA provenance: the target, the variant and the locked downloads |
| `audit` | `FILE.audit.json` | The audit's report, with its warnings |
""",
    implementation = _wheel_impl,
    attrs = PACK_ATTRS | INTERPRETER_ATTRS,
    toolchains = PACK_TOOLCHAINS,
)
