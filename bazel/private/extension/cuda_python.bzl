"""CUDA files that are compiled once for all Pythons, with the headers of one."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/flags:values.bzl", "PYTHONS")
load("//toolchains/gcc:toolchain.bzl", "GCC_TOOLCHAIN", "gcc_of")

visibility(["//bazel/..."])

def python_headers(module, version):
    """Returns the `deps` that, put first, give a module's CUDA files that Python's headers."""
    if version and version not in PYTHONS:
        fail("`cuda_python` of %s is %r. Name one of: %s." % (module, version, ", ".join(PYTHONS)))
    return [pinned("python-" + version, "headers")] if version else []

def _python_free_impl(ctx):
    gcc = gcc_of(ctx)
    output = ctx.actions.declare_file(ctx.label.name + ".checked")
    arguments = ctx.actions.args().add(gcc.installation.programs["nm"]).add(output).add_all(ctx.files.objects)
    run_python(ctx, ctx.attr._check, [arguments], depset(ctx.files.objects, transitive = [gcc.binutils_files]), [output], "PythonFree")
    return [CcInfo(), OutputGroupInfo(_validation = depset([output]))]

python_free = rule(
    doc = "An empty library that fails the build if `objects` use Python or pybind11.",
    implementation = _python_free_impl,
    attrs = {
        "objects": attr.label_list(),
        "_check": attr.label(default = "//tools/rules_torch/actions:python_free", cfg = "exec"),
    },
    toolchains = [GCC_TOOLCHAIN],
)
