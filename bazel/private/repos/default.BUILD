package(default_visibility = ["//visibility:public"])

FILES = glob(
    ["**"],
    exclude = [
        "BUILD.bazel",
        "WORKSPACE",
        "REPO.bazel",
        "pin.bzl",
        "**/* *",
    ],
)

exports_files(FILES)

filegroup(
    name = "files",
    srcs = FILES,
)
