"""The disk, the store, the sandbox and the cache."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from rules_torch.commands.doctor.findings import Finding
from rules_torch.launcher import bazel, disk_cache
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import files, seal, store

_CANARY_GB = 10


def disk(folder: Path) -> Finding:
    """Check that there is room for the canary, at least."""
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    free = shutil.disk_usage(existing).free / 1e9
    fix = f"The CUDA canary needs {_CANARY_GB} GB. Free some, or move RULES_TORCH_HOME."
    return Finding("disk", f"{free:.0f} GB free at {folder}", fix if free < _CANARY_GB else "")


def trees() -> Finding:
    """Check that no unpacked tree differs from what was downloaded."""
    results = {tree: seal.edits(tree) for tree in sorted((store.home() / "trees").glob("*"))}
    edited = {tree: names for tree, names in results.items() if names}
    if not edited:
        unknown = sum(names is None for names in results.values())
        rest = f", and {unknown} from an older release are not checked" if unknown else ""
        return Finding("store", f"{len(results) - unknown} trees are as they were unpacked{rest}")
    text = "edited: " + ", ".join(str(tree / names[0]) for tree, names in edited.items())
    command = shlex.join(["rm", "-r", "-f", *map(str, edited)])
    return Finding("store", text, f"Every build reads these. To fetch them again: {command}")


def sandbox() -> Finding:
    """Check that Bazel's sandbox starts. Bazel would drop it without a word."""
    program = bazel.install_base(fetch.tree(lock.named("bazel"))) / "linux-sandbox"
    result = subprocess.run([program, "--", "/bin/true"], capture_output=True, text=True)
    if not result.returncode:
        return Finding("sandbox", "linux-sandbox works")
    fix = "Builds work, but actions can see the host's files. Allow unprivileged user namespaces."
    return Finding("sandbox", result.stderr.strip() or "linux-sandbox does not start", fix)


def cache() -> Finding:
    """Describe the default disk cache."""
    folder = disk_cache.path()
    entries = files.walk(folder) if folder.is_dir() else []
    used = sum(entry.stat().st_size for _, entry in entries if entry.is_file()) / 1e9
    text = f"{used:.1f} of {disk_cache.limit() / 1e9:g} GB at {folder}"
    if folder.exists() and not os.access(folder, os.W_OK):
        return Finding("cache", text, "It is not writable. Change its owner, or RULES_TORCH_HOME.")
    return Finding("cache", text)
