"""Declares the GCC toolchains of one platform."""

load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")
load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/flags:values.bzl", "CUDA", "DEFAULT_GCC", "GCCS", "MANYLINUX", "by_cuda")
load("//bazel/platforms:table.bzl", "PLATFORMS", "by_platform")
load(":cc_config.bzl", "cc_config")
load(":toolchain.bzl", "GCC_TOOLCHAIN", "gcc_toolchain")

def _sysroot(platform, target):
    # MinGW-w64's headers and libraries come with its compiler.
    if platform.format == "pe":
        return pinned(platform.gcc, "sysroot_" + target)
    bundles = {policy: "sysroot-%s%s" % (policy.replace("_", "."), platform.suffix) for policy in platform.manylinux}

    # The variant refuses a policy that the platform lacks.
    return select({
        Label("//bazel/flags:manylinux_" + policy): pinned(bundles.get(policy, bundles.values()[0]), target)
        for policy in MANYLINUX
    })

def _gcc_alias(name, platform, target):
    """Names a target of the platform's own GCC, else of that of `--gcc`, else of the CUDA version's."""
    if platform.gcc:
        native.alias(name = name, actual = pinned(platform.gcc, target), tags = ["manual"])
        return
    usual = by_cuda(lambda config: pinned(CUDA[config]["gcc"], target), cpu = pinned(DEFAULT_GCC, target))
    native.alias(name = name + "_default", actual = usual, tags = ["manual"])
    chosen = {Label("//bazel/flags:gcc_" + version): pinned("gcc-" + version, target) for version in GCCS}
    native.alias(name = name, actual = select(chosen | {Label("//bazel/flags:gcc_default"): name + "_default"}), tags = ["manual"])

def gcc_toolchains(name):
    """Declares a toolchain for our rules, and the `cc_toolchain` that general.bzl offers to Bazel's.

    Args:
        name: A key of PLATFORMS.
    """
    platform = PLATFORMS[name]
    for target in ("component", "installation"):
        _gcc_alias("%s_%s" % (name, target), platform, target)
    gcc_toolchain(
        name = name,
        format = platform.format,
        installation = name + "_installation",
        linker = pinned("lld", "files") if platform.format == "elf" else None,
        sysroot_headers = _sysroot(platform, "headers"),
        sysroot_libraries = _sysroot(platform, "libraries"),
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
    native.toolchain(
        name = name + "_toolchain",
        exec_compatible_with = PLATFORMS["linux_x86_64"].constraints,
        target_compatible_with = platform.constraints,
        toolchain = name,
        toolchain_type = GCC_TOOLCHAIN,
    )

def runtime_component():
    """Returns a `select` of the component for GCC's runtime, which is in every binary or beside it."""

    def component(name):
        platform = PLATFORMS[name]
        if platform.format == "pe":
            return pinned("libgomp" + platform.suffix, "runtime")
        return Label(":%s_component" % name)

    return by_platform(component)
