"""Groups source files, so that the headers they share are parsed once."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//bazel/base:paths.bzl", "path_in_repository")

visibility(["//bazel/...", "//tests/..."])

BATCH_ATTRS = {
    "batch_size": attr.int(doc = "About how many files are compiled as one. 0 compiles each alone, as `--batching=false` does."),
    "link_first": attr.string_list(doc = "Files that are compiled alone and linked before the others of their language, in this order, by the end of their path. Static initializers run in link order, which batches do not keep."),
    "unbatched": attr.string_list(doc = "Files that are compiled alone, by the end of their path. Adding one changes only its own batch."),
    "shared_lists": attr.bool(doc = "Whether `unbatched` and `link_first` serve other targets too. Otherwise a name that is not in `srcs` is an error."),
    "_batching": attr.label(default = "//bazel/flags:batching"),
    "_debug_files": attr.label(default = "//bazel/flags:debug_files"),
    "_editing": attr.label(default = "//bazel/flags:editing"),
    "_standalone": attr.label(default = "//bazel/flags:standalone"),
}

_KEY_BITS = 32
_KEY_MASK = (1 << _KEY_BITS) - 1

def _path_key(path):
    """Hashes a path to 32 well-mixed bits."""
    key = hash(path) & _KEY_MASK
    for _ in range(2):
        key = ((key ^ (key >> 16)) * 0x45d9f3b) & _KEY_MASK
    return key ^ (key >> 16)

def partition(paths, batch_size):
    """Splits paths by the bits of their hashes until each group is small enough.

    A path's group depends only on the paths that share its bits, so a new file joins or splits
    one group and leaves all others as they were.

    Args:
        paths: A list of strings.
        batch_size: About how large a group is. None is over one and a half times as large.

    Returns:
        Sorted lists of paths, by the bits that they share.
    """
    groups = {}
    pending = {"": [(path, _path_key(path)) for path in sorted(paths)]}
    for bit in range(_KEY_BITS + 1):
        halves = {}
        for name, members in pending.items():
            if len(members) <= batch_size * 3 // 2 or bit == _KEY_BITS:
                groups[name] = [path for path, _ in members]
                continue
            for member in members:
                halves.setdefault(name + str((member[1] >> bit) & 1), []).append(member)
        pending = halves
    return {name: groups[name] for name in sorted(groups) if groups[name]}

def _ends_with_any(path, endings):
    return ("/" + path).endswith(endings)

def _endings(paths):
    return tuple(["/" + path.lstrip("/") for path in paths])

def refuse_unknown_names(ctx):
    """Fails for an entry of `unbatched` or `link_first` that names no source.

    Args:
        ctx: The context of a rule with BATCH_ATTRS.
    """
    for attribute in [] if ctx.attr.shared_lists else ["link_first", "unbatched"]:
        for name in getattr(ctx.attr, attribute):
            if not any([_ends_with_any(path_in_repository(file), _endings([name])) for file in ctx.files.srcs]):
                fail("`%s` of %s names %r, which is the end of no source's path in this build. Correct it, or put it under the select() that chooses its file." % (attribute, ctx.label, name))

def _by_path(sources):
    """Two repositories, or a source and a generated file, can have the same path."""
    result = {}
    for source in sources:
        path = path_in_repository(source)
        result["_%d/%s" % (len(result), path) if path in result else path] = source
    return result

def compilation_units(ctx, sources, extension):
    """Decides what is compiled together.

    Args:
        ctx: The context of a rule with BATCH_ATTRS.
        sources: Files of one language.
        extension: The extension of a batch in that language, or None for a language without batches.

    Returns:
        A list of structs: `stem`, the start of its outputs' names; either `source`, a file to
        compile alone, or `members`, a batch's files; and `debug` and `editing`, whether `--debug_files`
        and `--editing` chose it.
    """
    by_path = _by_path(sources)
    debug = _endings(ctx.attr._debug_files[BuildSettingInfo].value)
    editing = _endings(ctx.attr._editing[BuildSettingInfo].value)
    alone = debug + editing + _endings(ctx.attr.link_first + ctx.attr.unbatched + ctx.attr._standalone[BuildSettingInfo].value)

    # A patched repository lists its changed files as features. Nobody has checked their batches.
    alone += _endings([feature.removeprefix("patched:") for feature in ctx.features if feature.startswith("patched:")])
    folder = "_objs/%s/" % ctx.label.name

    units = []
    batched = {}
    if extension and ctx.attr.batch_size > 1 and ctx.attr._batching[BuildSettingInfo].value:
        for name, group in partition(by_path.keys(), ctx.attr.batch_size).items():
            paths = [path for path in group if not _ends_with_any(path, alone)]
            if len(paths) < 2:
                continue
            stem = "%sbatch%s.%s" % (folder, name, extension)
            members = [by_path[path] for path in paths]
            units.append(struct(stem = stem, source = None, members = members, debug = False, editing = False))
            batched.update({path: None for path in paths})
    singles = {
        path: struct(stem = folder + path, source = source, members = [], debug = _ends_with_any(path, debug), editing = _ends_with_any(path, editing))
        for path, source in by_path.items()
        if path not in batched
    }
    first = [singles.pop(path) for ending in _endings(ctx.attr.link_first) for path in list(singles) if _ends_with_any(path, ending)]
    return first + units + singles.values()
