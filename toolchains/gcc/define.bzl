"""Declares the GCC toolchains of one platform."""

load("@rules_cc//cc:defs.bzl", "cc_toolchain")
load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/flags:values.bzl", "DEFAULT_GCC", "MANYLINUX", "by_cuda", "CUDA")
load("//bazel/platforms:table.bzl", "PLATFORMS")
load(":cc_config.bzl", "cc_config")
load(":toolchain.bzl", "GCC_TOOLCHAIN", "gcc_toolchain")

def _sysroot(suffix, target):
    return select({
        Label("//bazel/flags:manylinux_" + policy): pinned("sysroot-%s%s" % (policy.replace("_", "."), suffix), target)
        for policy in MANYLINUX
    })

def gcc_toolchains(name):
    """Declares a toolchain for our rules, and one for Bazel's C++ rules.

    Args:
        name: A key of PLATFORMS.
    """
    platform = PLATFORMS[name]
    gcc_toolchain(
        name = name,
        installation = by_cuda(
            lambda config: pinned(CUDA[config]["gcc"] + platform.suffix, "installation"),
            cpu = pinned(DEFAULT_GCC + platform.suffix, "installation"),
        ),
        linker = pinned("lld", "files"),
        sysroot_headers = _sysroot(platform.suffix, "headers"),
        sysroot_libraries = _sysroot(platform.suffix, "libraries"),
        tags = ["manual"],
    )
    for group in ("archive", "compile", "link"):
        native.filegroup(name = "%s_%s_files" % (name, group), srcs = [name], output_group = group, tags = ["manual"])
    native.filegroup(name = name + "_no_files")
    cc_config(name = name + "_cc_config", files = name, gcc = name, tags = ["manual"])
    cc_toolchain(
        name = name + "_cc",
        all_files = name,
        ar_files = name + "_archive_files",
        as_files = name + "_compile_files",
        compiler_files = name + "_compile_files",
        dwp_files = name + "_no_files",
        linker_files = name + "_link_files",
        objcopy_files = name + "_archive_files",
        strip_files = name + "_archive_files",
        toolchain_config = name + "_cc_config",
        tags = ["manual"],
    )
    for implementation, toolchain_type in [(name, GCC_TOOLCHAIN), (name + "_cc", "@bazel_tools//tools/cpp:toolchain_type")]:
        native.toolchain(
            name = implementation + "_toolchain",
            exec_compatible_with = PLATFORMS["linux_x86_64"].constraints,
            target_compatible_with = platform.constraints,
            toolchain = implementation,
            toolchain_type = toolchain_type,
        )
