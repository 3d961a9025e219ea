"""A repository of links into the machine's store, where each bundle is unpacked once."""

load("//bazel/base:repository_names.bzl", "REPOSITORY_PREFIX", "repository_name")
load(":locks.bzl", "HEADERS", "has_headers_apart", "pin_of", "read_lock", "rules_torch_root")
load(":static_cudnn.bzl", "STATIC_CUDNN", "static_cudnn")

_FETCH_TIMEOUT_SECONDS = 6 * 3600

_RESULT = ".fetched.json"

def _host_python(ctx):
    python = ctx.os.environ.get("RULES_TORCH_HOST_PYTHON") or ctx.which("python3")
    if not python:
        fail("Downloading %s needs Python 3, and there is no `python3` on PATH. Install it, or set RULES_TORCH_HOST_PYTHON to its path." % ctx.attr.bundle)
    return python

def _fetch(ctx, lock, command, options = []):
    """Runs a command of the fetcher, and returns its result."""
    fetcher = rules_torch_root(ctx).get_child("tools", "rules_torch", "pins", "fetch")

    # These change the tree without changing the lock.
    ctx.getenv("RULES_TORCH_HOME")
    if lock.get("prepare"):
        ctx.watch(fetcher.get_child("prepare.py"))

    lock_file = ctx.attr.bundle + ".json"
    ctx.file(lock_file, json.encode(lock), executable = False)
    ctx.report_progress("Fetching %s %s" % (ctx.attr.bundle, lock.get("version", "")))

    # Not quiet, so that its progress and warnings are shown.
    result = ctx.execute(
        [_host_python(ctx), fetcher.get_child("__main__.py"), "--result=" + _RESULT, command, lock_file] + options,
        # uv's settings are looked for from there upwards.
        environment = {"BUILD_WORKING_DIRECTORY": ctx.os.environ.get("BUILD_WORKING_DIRECTORY") or str(ctx.workspace_root)},
        quiet = False,
        timeout = _FETCH_TIMEOUT_SECONDS,
    )
    ctx.delete(lock_file)
    if result.return_code:
        fail("Could not fetch %s:\n%s" % (ctx.attr.bundle, result.stderr))
    fetched = json.decode(ctx.read(_RESULT, watch = "no"))
    ctx.delete(_RESULT)
    return fetched

def _link_pinned(ctx, lock):
    tree = ctx.path(_fetch(ctx, lock, "tree")["paths"][0])

    # A store that was emptied is filled again.
    ctx.watch(tree)
    for entry in tree.readdir(watch = "no"):
        ctx.symlink(entry, entry.basename)

def _patches(ctx, variable):
    setting = ctx.getenv(variable)
    if not setting:
        return None
    folder = ctx.workspace_root.get_child(setting)
    if not folder.is_dir:
        fail("%s=%s is not a folder. Give its path from the workspace's root, or an absolute one." % (variable, setting))
    ctx.watch_tree(folder)
    return folder

def _link(ctx, lock):
    """Fills the repository from the store, or for a source bundle as the user's settings say.

    Returns a word for the version of what is built from changed files, or an empty string.
    """
    name = repository_name(ctx.attr.bundle).removeprefix(REPOSITORY_PREFIX).upper()
    source = ctx.getenv("RULES_TORCH_SOURCE_" + name) if lock.get("kind") == "source" else None
    patches = _patches(ctx, "RULES_TORCH_PATCHES_" + name) if lock.get("kind") == "source" else None
    if source and patches:
        fail("Both RULES_TORCH_SOURCE_%s and RULES_TORCH_PATCHES_%s are set. Apply the patches to your tree, and unset the second." % (name, name))
    if not source and not patches:
        _link_pinned(ctx, lock)
        return ""
    options = ["--source=" + source] if source else ["--patches=%s" % patches]

    # Develop mode keeps later edits out of batches by flags, which is quicker than fetching again.
    if source and not ctx.getenv("RULES_TORCH_EDITS_SINCE"):
        options.append("--watch-edits")

    # These folders are laid out entry by entry, so a new entry means doing it again.
    fetched = _fetch(ctx, lock, "lay-out", options)
    for folder in fetched["paths"]:
        ctx.path(folder).readdir(watch = "yes")
    for file in fetched["files"]:
        ctx.watch(file)
    if source:
        ctx.watch(ctx.path(source).get_child("version.txt"))
    return fetched["changes"]

def _overlay(ctx, overlay):
    if not overlay:
        return Label(":default.BUILD")
    if overlay.startswith("//"):
        return Label("@@" + overlay)  # buildifier: disable=canonical-repository
    path = rules_torch_root(ctx).get_child(overlay, "overlay.BUILD")
    if not path.exists:
        fail("The lock of %s names the overlay %r, but %s does not exist. Name a folder of rules_torch, or a file of your workspace as //package:file." % (ctx.attr.bundle, overlay, path))
    return path

def _pinned_repository_impl(ctx):
    lock = read_lock(ctx, ctx.attr.lock_file) if ctx.attr.lock_file else json.decode(ctx.attr.lock)
    keeps_own_build_files = lock.get("overlay") == "own"
    overlay = None if keeps_own_build_files else ctx.path(_overlay(ctx, lock.get("overlay")))
    changes = _link(ctx, lock)
    if overlay:
        ctx.symlink(overlay, "BUILD.bazel")
        ctx.file(
            "pin.bzl",
            '"""What the lock says of this repository."""\n\nPIN = struct(**%r)\n\nCHANGES = %r\n' % (pin_of(ctx.attr.bundle, lock), changes),
            executable = False,
        )

pinned_repository = repository_rule(
    doc = "Fetches one bundle, and gives it the BUILD file that its lock names.",
    implementation = _pinned_repository_impl,
    attrs = {
        "bundle": attr.string(doc = "The bundle's name.", mandatory = True),
        "lock": attr.string(doc = "The lock, as JSON."),
        "lock_file": attr.label(doc = "The lock file, in place of `lock`."),
    },
)

def pinned_repositories(locks):
    """Declares a repository for each lock. None is fetched until a target needs it.

    Args:
        locks: The locks by bundle name.
    """
    for bundle, lock in locks.items():
        pinned_repository(name = repository_name(bundle), bundle = bundle, lock = json.encode(lock))
        if has_headers_apart(lock):
            # An extension compiles against these, and links none of their gigabytes.
            headers = lock | {"include": ["**/include/**"], "overlay": "third_party/nvidia/headers"}
            pinned_repository(name = repository_name(bundle + HEADERS), bundle = bundle, lock = json.encode(headers))
    static_cudnn(name = repository_name(STATIC_CUDNN))
