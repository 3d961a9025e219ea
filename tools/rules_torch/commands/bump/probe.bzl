"""Builds only the preprocessed files of some targets, to see which compiles a bump reaches."""

_ProbeInfo = provider(doc = "The preprocessed files below a target.", fields = ["files"])

def _plain(label):
    return str(label).lstrip("@")

def _probe_impl(target, ctx):
    chosen = _plain(ctx.label) in [_plain(label) for label in ctx.attr.probe_labels.split(" ")]
    sets = [action.outputs for action in target.actions if chosen and action.mnemonic == "Preprocess"]
    for name in dir(ctx.rule.attr):
        value = getattr(ctx.rule.attr, name)
        for each in value if type(value) in ("list", "dict") else [value]:
            if type(each) == "Target" and _ProbeInfo in each:
                sets.append(each[_ProbeInfo].files)
    files = depset(transitive = sets)
    return [_ProbeInfo(files = files), OutputGroupInfo(probe = files)]

probe = aspect(
    doc = "Puts the preprocessed files of `probe_labels` into the output group `probe`.",
    implementation = _probe_impl,
    attr_aspects = ["*"],
    attrs = {"probe_labels": attr.string(doc = "Labels, with spaces between them.")},
)
