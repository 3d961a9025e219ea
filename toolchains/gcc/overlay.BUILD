load("@rules_torch//bazel:defs.bzl", "component")
load("@rules_torch//toolchains/gcc:installation.bzl", "gcc_installation")
load(":pin.bzl", "PIN")

package(default_visibility = ["//visibility:public"])

TRIPLE = PIN.facts["triple"]

LIB = "lib/gcc/%s/%s/" % (
    TRIPLE,
    PIN.version,
)

LIBEXEC = "libexec/gcc/%s/%s/" % (
    TRIPLE,
    PIN.version,
)

gcc_installation(
    name = "installation",
    compilers = [
        LIBEXEC + "cc1",
        LIBEXEC + "cc1plus",
    ],
    headers = glob([
        LIB + "include/**",
        LIB + "include-fixed/**",
    ]),
    host_libraries = glob(
        [
            "lib/libz.so.1",  # buildifier: disable=constant-glob
            "lib/libzstd.so.1",
        ],
        allow_empty = True,
    ),
    link_files = [LIBEXEC + "collect2"] + glob([
        LIB + "crt*.o",
        LIB + "libgcc*.a",
    ]) + glob(
        [LIB + "libstdc++.dll.a"],
        allow_empty = True,
    ),
    programs = glob(["bin/%s-*" % TRIPLE]),
    runtime = glob([
        "runtime/*",
    ]),
    triple = TRIPLE,
    version = PIN.version,
)

# Only MinGW-w64 has these.
[
    filegroup(
        name = "sysroot_" + name,
        srcs = glob(
            ["%s/sysroot/usr/%s" % (TRIPLE, pattern)],
            allow_empty = True,
        ),
    )
    for name, pattern in [
        ("headers", "include/**"),
        ("libraries", "lib/*"),
    ]
]

component(
    name = "component",
    licenses = glob(["share/licenses/gcc/*"]),
    pin = PIN,
)
