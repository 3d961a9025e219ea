"""What each package format calls a platform, and where it puts things there."""

# In each text, {python} is like 3.12, {py} like 312, {manylinux} like 2_28 and {glibc} like 2.28.
_PLATFORMS = {
    "linux_x86_64": {
        # Ends the name of an archive. The official Linux archives name no platform.
        "archive_suffix": "",
        "conda_depends": ["__glibc >={glibc}", "libgcc", "libstdcxx"],
        "conda_subdir": "linux-64",
        "extension_suffix": ".cpython-{py}-x86_64-linux-gnu.so",
        "library_dir": "lib",
        "scripts": "bin",
        "site_packages": "lib/python{python}/site-packages",
        "tag": "manylinux_{manylinux}_x86_64",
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
