filegroup(
    name = "files",
    srcs = ["bin/ld.lld"] + glob(
        [
            "lib/libLLVM*.so.*",
            "lib/lib*.so.?",
            "lib/lib*.so.??",
        ],
    ),
    visibility = ["//visibility:public"],
)
