"""A cheap action, for tests of caches and workers."""

def _step_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.run_shell(
        inputs = ctx.files.srcs,
        outputs = [out],
        arguments = [ctx.var.get(ctx.label.name, "")] + [file.path for file in ctx.files.srcs],
        command = '%s\n{ echo "$1"; shift; cat /dev/null "$@"; } >%s' % (ctx.attr.script, out.path),
        env = {"GATE": ctx.var.get("gate", "")} if ctx.attr.script else {},
        execution_requirements = {"no-sandbox": ""} if ctx.attr.script else {},
        mnemonic = "Step",
    )
    return [DefaultInfo(files = depset([out]))]

step = rule(
    doc = "Runs `script`, then writes the value of `--define=NAME=` and the content of `srcs`.",
    implementation = _step_impl,
    attrs = {"script": attr.string(), "srcs": attr.label_list(allow_files = True)},
)
