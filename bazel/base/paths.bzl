"""Paths that are the same in every workspace."""

load(":repository_names.bzl", "REPOSITORY_PREFIX")

def join(*parts):
    """Joins path parts, leaving out the empty ones and `.`."""
    return "/".join([part for part in parts if part and part != "."]) or "."

def path_in_repository(file):
    """Returns a file's path from its repository's root, whether it is generated or not."""
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def source_dir(ctx):
    """Returns the package's folder among the sources."""
    return join(ctx.label.workspace_root, ctx.label.package)

def output_dir(ctx):
    """Returns the package's folder among the outputs."""
    return join(ctx.bin_dir.path, source_dir(ctx))

def package_dirs(ctx, folders):
    """Returns each package-relative folder twice: among the sources, and among the outputs."""
    return [join(root, folder) for folder in folders for root in (source_dir(ctx), output_dir(ctx))]

def runfiles_path(ctx, file):
    """Returns a file's path from the root of a runfiles tree."""
    path = file.short_path
    return path.removeprefix("../") if path.startswith("../") else join(ctx.workspace_name, path)

def _pinned_prefix():
    """Returns how the folder of each pinned repository starts."""
    hub = Label("@rules_torch_pins//:pins.bzl").workspace_root
    return hub.removesuffix("rules_torch_pins") + REPOSITORY_PREFIX

def stable_package(ctx):
    """Returns the package's folder as `__FILE__` shows it."""
    return source_dir(ctx).removeprefix(_pinned_prefix()).removeprefix(Label(":paths.bzl").workspace_root + "/")

def prefix_maps(ctx):
    """Returns the GCC flags that take Bazel's folders out of `__FILE__` and debug information.

    What is left is `pytorch/c10/core/Device.cpp` for a pinned file, and the path in the workspace
    for any other, under WORKSPACE and Bzlmod alike. GCC takes the last map that matches.

    Args:
        ctx: A rule context.

    Returns:
        A list of flags.
    """
    repositories = ["", _pinned_prefix()]
    if Label(":paths.bzl").workspace_root:
        repositories.append(Label(":paths.bzl").workspace_root + "/")
    prefixes = [
        dot + tree + repository
        for dot in ("", "./")
        for tree in ("", ctx.bin_dir.path + "/")
        for repository in repositories
    ]
    return ["-ffile-prefix-map=%s=" % prefix for prefix in prefixes if prefix]
