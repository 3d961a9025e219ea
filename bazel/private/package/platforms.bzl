"""What each package format calls a platform, and where it puts things there."""

visibility(["//bazel/...", "//tests/..."])

def _linux(machine, conda_subdir, archive_suffix):
    return {
        "archive_suffix": archive_suffix,
        "conda_depends": ["__glibc >={glibc}", "libgcc", "libstdcxx"],
        "conda_subdir": conda_subdir,
        "extension_suffix": ".cpython-{py}-%s-linux-gnu.so" % machine,
        "library_dir": "lib",
        "scripts": "bin",
        "site_packages": "lib/python{python}/site-packages",
        "tag": "manylinux_{manylinux}_" + machine,
    }

# In each text, {python} is like 3.12, {py} like 312, {manylinux} like 2_28 and {glibc} like 2.28.
_PLATFORMS = {
    "linux_aarch64": _linux("aarch64", "linux-aarch64", archive_suffix = "-aarch64"),
    # The official Linux archives name no platform.
    "linux_x86_64": _linux("x86_64", "linux-64", archive_suffix = ""),
    "windows_x86_64": {
        "archive_suffix": "-windows",
        "conda_depends": ["ucrt"],
        "conda_subdir": "win-64",
        "extension_suffix": ".cp{py}-win_amd64.pyd",
        "library_dir": "lib",
        "scripts": "Scripts",
        "site_packages": "Lib/site-packages",
        "tag": "win_amd64",
    },
}

def platform_of(variant):
    """Returns the row of a VariantInfo's platform, filled in.

    Args:
        variant: A VariantInfo.

    Returns:
        A struct.
    """
    if variant.platform not in _PLATFORMS:
        fail("There are no packages for %s, only for %s. Add a row to %s." % (variant.platform, ", ".join(_PLATFORMS), Label(":platforms.bzl")))
    values = {
        "glibc": variant.manylinux.replace("_", "."),
        "manylinux": variant.manylinux,
        "py": variant.python.replace(".", ""),
        "python": variant.python,
    }
    return struct(**{
        key: value.format(**values) if type(value) == "string" else [item.format(**values) for item in value]
        for key, value in _PLATFORMS[variant.platform].items()
    })
