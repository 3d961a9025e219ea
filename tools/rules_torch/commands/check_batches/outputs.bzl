"""Builds chosen files below a target, in whatever configuration they are."""

_OutputsInfo = provider(doc = "The chosen files below a target.", fields = ["files"])

def _outputs_impl(target, ctx):
    folder = "/_objs/%s/" % ctx.label.name
    wanted = [path for path in ctx.attr.paths.split("\n") if folder in path] if folder in ctx.attr.paths else []
    own = [file for action in (target.actions if wanted else []) for file in action.outputs.to_list() if file.path in wanted]
    below = []
    for name in dir(ctx.rule.attr):
        value = getattr(ctx.rule.attr, name)
        for each in value if type(value) in ("list", "dict") else [value]:
            if type(each) == "Target" and _OutputsInfo in each:
                below.append(each[_OutputsInfo].files)
    files = depset(own, transitive = below)
    return [_OutputsInfo(files = files), OutputGroupInfo(chosen = files)]

outputs = aspect(
    doc = "Puts the files of `paths` into the output group `chosen`.",
    implementation = _outputs_impl,
    attr_aspects = ["*"],
    attrs = {"paths": attr.string(doc = "Paths from the execution root, one a line.")},
)
