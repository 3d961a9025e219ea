package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = glob(["sysroot/usr/include/**"]),
)

filegroup(
    name = "libraries",
    srcs = glob(["sysroot/lib/*"]),
)
