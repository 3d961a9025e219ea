"""Reads lock files."""

visibility(["//bazel/...", "//tests/..."])

# Under Bzlmod these come from the registry, so they have no `rt_` repository.
RULE_SETS = ["bazel_skylib", "platforms", "rules_cc", "rules_license", "rules_python"]

HEADERS = "-headers"

_FORMAT = 1

def has_headers_apart(lock):
    """Whether a bundle also has a repository of its headers alone, whose name ends in HEADERS."""
    return lock.get("overlay") == "third_party/nvidia"

def rules_torch_root(ctx):
    """Returns the path of rules_torch itself."""
    return ctx.path(Label("//:MODULE.bazel")).dirname

def read_lock(ctx, path):
    """Reads one lock file.

    Args:
        ctx: A repository or module context.
        path: The file.

    Returns:
        Its content, as a dict.
    """
    lock = json.decode(ctx.read(path).removeprefix("\357\273\277"), default = None)
    if type(lock) != "dict":
        fail("%s is not a JSON object. Restore it from version control, or write it again with `rules-torch bump`." % path)
    if lock.get("format") != _FORMAT:
        fail("%s has lock format %r, but this rules_torch reads format %d. Upgrade rules_torch, or write the lock again with `rules-torch bump`." % (path, lock.get("format"), _FORMAT))
    return lock

def read_locks(ctx, workspace_root, folder):
    """Reads the locks of rules_torch, overridden by a workspace's own.

    Args:
        ctx: A repository or module context.
        workspace_root: The path of the main workspace.
        folder: The workspace's lock folder, or "".

    Returns:
        The locks by bundle name.
    """
    folders = [rules_torch_root(ctx).get_child("third_party", "locks")]
    if folder:
        own = workspace_root.get_child(folder)
        if not own.is_dir:
            fail("The lock folder %r does not exist in %s. Give its path from the workspace's root." % (folder, workspace_root))
        folders.append(own)
    paths = {
        path.basename.removesuffix(".json"): path
        for each in folders
        for path in each.readdir()
        if path.basename.endswith(".json")
    }
    return {name: read_lock(ctx, paths[name]) for name in sorted(paths) if name not in RULE_SETS}

def pin_of(name, lock):
    """Returns the part of a lock that rules may read."""
    return {
        "facts": lock.get("facts", {}),
        "kind": lock.get("kind"),
        "license": lock.get("license", ""),
        "name": name,
        "origins": lock.get("origins", []),
        "packages": lock.get("packages", []),
        "sha256": lock.get("sha256", ""),
        "version": lock.get("version", ""),
    }
