"""Runs a code generator."""

load("//bazel/base:paths.bzl", "output_dir", "source_dir")
load("//bazel/base/python:program.bzl", "PythonProgramInfo", "run_python")
load(":resources.bzl", "memory")

visibility(["//bazel/...", "//tests/..."])

def _expand(ctx, text):
    return ctx.expand_make_variables(
        "args",
        ctx.expand_location(text, ctx.attr.srcs + ctx.attr.tools),
        {"RULEDIR": output_dir(ctx), "SRCDIR": source_dir(ctx)},
    )

def _arguments(ctx):
    arguments = []
    for argument in ctx.attr.args:
        is_list = argument.startswith("$(locations ") or argument.startswith("$(execpaths ")
        arguments += _expand(ctx, argument).split(" ") if is_list else [_expand(ctx, argument)]
    return arguments

def _generate_impl(ctx):
    stdout = ctx.outputs.stdout
    folders = [ctx.actions.declare_directory(folder) for folder in ctx.attr.out_dirs]
    outputs = ctx.outputs.outs + folders + ([stdout] if stdout else [])
    if not outputs:
        fail("%s has no output. Set outs, out_dirs or stdout." % ctx.label)

    arguments = _arguments(ctx)
    inputs = ctx.files.srcs + ctx.files.tools
    common = {
        "env": {name: _expand(ctx, value) for name, value in ctx.attr.env.items()},
        "mnemonic": "Generate",
        "outputs": outputs,
        "progress_message": "Generating %{label}",
        "resource_set": memory(ctx.attr.memory_mb),
    }
    tool = ctx.attr.tool[DefaultInfo].files_to_run
    if PythonProgramInfo in ctx.attr.tool and not stdout:
        run_python(ctx, ctx.attr.tool, arguments, inputs, **common)
    elif stdout:
        run_python(ctx, ctx.attr._output_to_file, [stdout.path, tool.executable.path] + arguments, inputs, tools = [tool], **common)
    else:
        ctx.actions.run(executable = tool, arguments = arguments, inputs = inputs, **common)
    return [
        DefaultInfo(files = depset(outputs)),
        OutputGroupInfo(**{name: [folder] for name, folder in zip(ctx.attr.out_dirs, folders)}),
    ]

generate = rule(
    doc = "Runs a generator with no shell and no host tool. Each of `out_dirs` is also an output group of that name.",
    implementation = _generate_impl,
    attrs = {
        "args": attr.string_list(doc = "Expands `$(location X)`, `$(locations X)`, and the package's folder among the outputs, `$(RULEDIR)`, and the sources, `$(SRCDIR)`."),
        "env": attr.string_dict(doc = "Environment variables, expanded as `args` are."),
        "memory_mb": attr.int(doc = "The generator's peak memory.", default = 500),
        "out_dirs": attr.string_list(doc = "Folders that the generator fills."),
        "outs": attr.output_list(doc = "Files that the generator writes."),
        "srcs": attr.label_list(doc = "Files that the generator reads.", allow_files = True),
        "stdout": attr.output(doc = "A file that takes the generator's standard output."),
        "tool": attr.label(doc = "A `python_program`, a `cpp_binary` or an executable file.", mandatory = True, executable = True, allow_files = True, cfg = "exec"),
        "tools": attr.label_list(doc = "More files that `tool` needs to run.", allow_files = True, cfg = "exec"),
        "_output_to_file": attr.label(default = "//tools/rules_torch/actions:output_to_file", cfg = "exec"),
    },
)
