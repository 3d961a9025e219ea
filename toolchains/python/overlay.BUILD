load("@rules_torch//bazel:defs.bzl", "cpp_library")
load("@rules_torch//bazel/base/python:interpreter.bzl", "interpreter")
load(":pin.bzl", "PIN")

package(default_visibility = ["//visibility:public"])

PYTHON = "python" + PIN.version.rpartition(".")[0] + ("t" if PIN.name.endswith("t") else "")

alias(
    name = "executable",
    actual = "bin/" + PYTHON,
)

interpreter(
    name = "interpreter",
    executable = "bin/" + PYTHON,
    libraries = glob(
        [
            "lib/%s/lib-dynload/*.so" % PYTHON,
            "lib/lib*.so.*",
        ],
        exclude = [
            "lib/%s/lib-dynload/_test*" % PYTHON,
            # Libraries are loaded by soname, which is one number.
            "lib/lib*.so.*.*",
        ],
    ) + ["lib/libbz2.so.1.0"],
    modules = glob(["lib/%s/**/*.py" % PYTHON]),
    stdlib = "lib/stdlib.zip",
)

cpp_library(
    name = "headers",
    hdrs = glob(["include/%s/**" % PYTHON]),
    includes = ["include/" + PYTHON],
)
