"""A pinned Python interpreter."""

InterpreterInfo = provider(
    doc = "A pinned Python interpreter.",
    fields = {
        "action_files": "The few files that an action needs, with the standard library as one zip.",
        "executable": "The interpreter.",
        "files": "The whole installation.",
        "home": "The installation's folder.",
        "stdlib": "The zip of the standard library's bytecode.",
    },
)

def _interpreter_impl(ctx):
    native = [ctx.file.executable] + ctx.files.libraries
    files = depset(native + ctx.files.modules)
    return [
        DefaultInfo(files = files),
        InterpreterInfo(
            action_files = depset(native + [ctx.file.stdlib]),
            executable = ctx.file.executable,
            files = files,
            home = ctx.label.workspace_root,
            stdlib = ctx.file.stdlib,
        ),
    ]

interpreter = rule(
    implementation = _interpreter_impl,
    attrs = {
        "executable": attr.label(allow_single_file = True, mandatory = True),
        "libraries": attr.label_list(allow_files = True),
        "modules": attr.label_list(allow_files = True),
        "stdlib": attr.label(allow_single_file = True, mandatory = True),
    },
)
