"""What differs between target platforms."""

load("@rules_torch_pins//:pins.bzl", "pinned")

# config: the `--config` that chooses it.
# suffix: ends the names of its bundles.
# gcc: its compiler's bundle, or None where the CUDA version chooses.
# format: its object format, a key of FORMATS in toolchains/gcc/formats.bzl.
# manylinux: the policies that it has a sysroot for.
# mkl: the linkages that can work, the default first, and why no other can.
# no_cuda: why it lacks some or all CUDA versions, or None.
PLATFORMS = {
    "linux_aarch64": struct(
        config = "aarch64",
        constraints = [Label("@platforms//os:linux"), Label("@platforms//cpu:aarch64")],
        format = "elf",
        gcc = "gcc-14-aarch64",
        manylinux = ["2_28"],
        mkl = (["off"], "MKL exists only for x86-64, and OpenBLAS takes its place"),
        no_cuda = "only CUDA 13 and later can be locked for aarch64, by `platforms` in its table of recipes/cuda_releases.toml",
        suffix = "-aarch64",
    ),
    "linux_x86_64": struct(
        config = None,
        constraints = [Label("@platforms//os:linux"), Label("@platforms//cpu:x86_64")],
        format = "elf",
        gcc = None,
        manylinux = ["2_28", "2_17"],
        mkl = (["static", "shared", "bundled", "off"], None),
        no_cuda = None,
        suffix = "",
    ),
    "windows_x86_64": struct(
        config = "windows",
        constraints = [Label("@platforms//os:windows"), Label("@platforms//cpu:x86_64")],
        format = "pe",
        gcc = "gcc-14-windows",
        manylinux = ["2_28"],
        mkl = (["shared", "bundled", "off"], "its static libraries need MSVC"),
        no_cuda = "nvcc needs MSVC on Windows, and the pinned compiler is MinGW-w64",
        suffix = "-windows",
    ),
}

def by_platform(value_of):
    """Returns a `select` of `value_of(name)` for each platform."""
    return select(
        {Label(":is_" + name): value_of(name) for name in PLATFORMS},
        no_match_error = "rules_torch builds for these platforms: %s." % ", ".join(PLATFORMS),
    )

def pinned_for_platform(bundle, target):
    """Returns a `select` of a target in the target platform's form of a bundle."""
    return by_platform(lambda name: pinned(bundle + PLATFORMS[name].suffix, target))
