"""Preprocesses one file, or a batch."""

load("//bazel/base/python:program.bzl", "run_python")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

PREPROCESS_ATTRS = {"_batch": attr.label(default = "//tools/rules_torch/actions:batch", cfg = "exec")}

def describe(unit):
    """Names a compilation unit for a progress message."""
    if unit.members:
        return "%s and %d more files" % (unit.members[0].short_path, len(unit.members) - 1)
    return unit.source.short_path

def preprocess(ctx, unit, arguments, headers, output, may_split = False):
    """Declares the action that preprocesses a compilation unit.

    Args:
        ctx: The context of a rule with PREPROCESS_ATTRS.
        unit: A compilation unit.
        arguments: A list of Args for GCC, without the source and the output.
        headers: A depset of all else that GCC reads.
        output: The preprocessed file.
        may_split: Whether a file that clashes leaves its batch. Otherwise it fails the build.

    Returns:
        A struct: `source`, the file that was preprocessed; `files`, what a compile reads; and
        `inputs`, a response file that names those, or None if that is just `output`.
    """
    gcc = gcc_of(ctx)
    common = {"env": gcc.env, "mnemonic": "Preprocess", "progress_message": "Preprocessing " + describe(unit)}
    if not unit.members:
        ctx.actions.run(
            executable = gcc.driver,
            arguments = arguments + [ctx.actions.args().add(unit.source).add("-o", output)],
            inputs = depset([unit.source], transitive = [headers]),
            outputs = [output],
            toolchain = None,
            **common
        )
        return struct(source = unit.source, files = [output], inputs = None)

    def beside(ending):
        return ctx.actions.declare_file(output.basename.removesuffix("." + output.extension) + ending, sibling = output)

    options = ctx.actions.args().add_all(unit.members, before_each = "--member")
    files, inputs = [output], None
    if may_split:
        source, inputs = beside(""), beside(".inputs")
        alone = [beside(".%d.%s" % (index, output.extension)) for index in range(len(unit.members))]
        options.add("--inputs", inputs).add_all(alone, before_each = "--alone")
        files += alone + [inputs]
    else:
        # CUDA's passes each write a source of their own, and must agree on its name.
        source = beside(".cu")
        options.add("--name", unit.stem)
    command = [options.add("--").add(gcc.driver)] + arguments + [ctx.actions.args().add(source).add("-o", output)]
    run_python(ctx, ctx.attr._batch, command, depset(unit.members, transitive = [headers]), [source] + files, **common)
    return struct(source = source, files = files, inputs = inputs)
