"""The pinned GCC and Python as toolchains of the `cc_*` and `py_*` rules."""

load("//bazel/platforms:table.bzl", "PLATFORMS")

def general_toolchains(name):
    """Declares them.

    Args:
        name: The prefix of the targets' names.
    """
    host = PLATFORMS["linux_x86_64"].constraints
    for platform, row in PLATFORMS.items():
        native.toolchain(
            name = "%s_cc_%s" % (name, platform),
            exec_compatible_with = host,
            target_compatible_with = row.constraints,
            toolchain = Label("//toolchains/gcc:%s_cc" % platform),
            toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
        )
    native.toolchain(
        name = name + "_python",
        target_compatible_with = host,
        toolchain = Label("//toolchains/python/runtime:pair"),
        toolchain_type = "@bazel_tools//tools/python:toolchain_type",
    )
