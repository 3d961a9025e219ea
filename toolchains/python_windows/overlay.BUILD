load("@rules_torch//bazel:defs.bzl", "cpp_library", "prebuilt_library")
load(":pin.bzl", "PIN")

cpp_library(
    name = "include",
    hdrs = glob(["include/**"]),
    includes = ["include"],
)

# A DLL leaves no symbol undefined, so an extension links to Python.
prebuilt_library(
    name = "headers",
    shared = ["python%s.dll" % "".join(PIN.version.split(".")[:2])],
    visibility = ["//visibility:public"],
    deps = [":include"],
)
