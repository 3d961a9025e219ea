"""Fills a CMake template."""

load("//bazel/base/python:program.bzl", "run_python")

visibility(["//bazel/...", "//tests/..."])

def _configure_file_impl(ctx):
    run_python(
        ctx,
        ctx.attr._tool,
        [ctx.file.template.path, ctx.outputs.out.path, json.encode(ctx.attr.values)],
        [ctx.file.template],
        [ctx.outputs.out],
        "ConfigureFile",
    )

configure_file = rule(
    doc = "Fills `@NAME@`, `${NAME}`, `#cmakedefine` and `#cmakedefine01` as CMake's `configure_file` does.",
    implementation = _configure_file_impl,
    attrs = {
        "out": attr.output(doc = "The file to write.", mandatory = True),
        "template": attr.label(doc = "The template.", allow_single_file = True, mandatory = True),
        "values": attr.string_dict(doc = "The variables. As in CMake, one that is not given is empty and false."),
        "_tool": attr.label(default = "//tools/rules_torch/actions:configure_file", cfg = "exec"),
    },
)
