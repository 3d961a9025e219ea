"""Writes down the toolchain, for the preprocessing, links and packing that `rules-torch wheel` runs itself."""

load("@rules_torch_pins//:pins.bzl", "PINS")
load("//bazel/base:providers.bzl", "VariantInfo")
load("//bazel/private/package:components.bzl", "bundle_of", "components_of", "describe_component", "downloads", "linked_from")
load("//bazel/private/package:pack.bzl", "PACK_ATTRS", "packing_facts", "tool_bundles")
load("//toolchains/gcc:toolchain.bzl", "GCC_TOOLCHAIN", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

def _call_toolchain_impl(ctx):
    gcc = gcc_of(ctx)
    cpp = ctx.fragments.cpp
    variant = ctx.attr._variant[VariantInfo]
    components = components_of(ctx.attr.runtimes)
    shipped = [file for component in components for files in (component.licenses, component.libraries) for file in files]
    files = depset([ctx.file._patchelf] + ctx.files.arm_view + ctx.files.driver_stubs + shipped, transitive = [gcc.link_files, gcc.preprocess_files]).to_list()
    level = gcc.debug_flags if variant.debug else ["-O0"] if variant.quick else []
    output = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(output, json.encode({
        "arm_view": ctx.file.arm_view.path if ctx.file.arm_view else None,
        "components": [describe_component(component) for component in components],
        "downloads": {name: downloads(pin) for name, pin in PINS.items()},
        "driver": gcc.driver.path,
        "driver_flags": gcc.driver_flags,
        "driver_stubs": [file.path for file in ctx.files.driver_stubs],
        "env": gcc.env,
        "generated": [file.path for file in files if not file.is_source],
        "link_flags": gcc.link_flags,
        "link_libraries": gcc.link_libraries,
        "more_flags": {"c": cpp.copts + cpp.conlyopts + level, "c++": cpp.copts + cpp.cxxopts + level, "link": cpp.linkopts},
        "packing": packing_facts(ctx, variant),
        "preprocess_flags": gcc.preprocess_flags,
        "repositories": {file.owner.workspace_root: bundle_of(file.owner) or "" for file in files if file.is_source},
        "sysroot": gcc.sysroot,
        "tool_bundles": tool_bundles(gcc, variant),
    }))
    return [DefaultInfo(files = depset([output] + [file for file in files if not file.is_source]))]

call_toolchain = rule(
    implementation = _call_toolchain_impl,
    attrs = {
        "arm_view": attr.label(doc = "The library that makes the machine pass for an Arm one.", allow_single_file = True, cfg = "exec"),
        "driver_stubs": attr.label_list(doc = "For a platform that the toolkit has none for."),
        "runtimes": attr.label_list(doc = "What may be linked into any binary.", aspects = [linked_from]),
        "_patchelf": PACK_ATTRS["_patchelf"],
        "_variant": attr.label(default = "//bazel/flags:variant"),
    },
    fragments = ["cpp"],
    toolchains = [GCC_TOOLCHAIN],
)
