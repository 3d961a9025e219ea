filegroup(
    name = "files",
    srcs = ["bin/ld.lld"] + glob(["lib/libLLVM.so.*"]) + glob(
        ["lib/lib*.so.*"],
        # The others are loaded by a soname of one number.
        exclude = ["lib/lib*.so.*.*"],
    ),
    visibility = ["//visibility:public"],
)
