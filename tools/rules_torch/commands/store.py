"""Show the size of the store, which holds downloads, unpacked tools and the build cache.

All of it can be fetched or built again. Do not trim it while a build runs.
"""

from __future__ import annotations

import argparse
import math
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rules_torch.errors import Error
from rules_torch.launcher import disk_cache, wheel_workspaces, workspace
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import files, seal, store
from rules_torch.pins.fetch.download import file_hash

# In the order in which `--trim` gives them up: a build needs no download that it has unpacked.
_PARTS = {
    wheel_workspaces.PART: "workspaces of `rules-torch wheel`",
    "downloads": "archives as they were downloaded",
    "installed": "environments of `wheel`, tests and comparisons",
    "trees": "unpacked tools and libraries",
}


class Entry(NamedTuple):
    part: str
    path: Path
    size: int
    is_in_use: bool


def entries() -> list[Entry]:
    """In the order of trimming. A file that several share counts for the last, which frees it."""
    # Running servers read these.
    kept = {fetch.tree_path(lock.named(name)) for name in ("bazel", "python-tools", "pypi-tools")}
    found = [
        Entry(part, path, 0, path in kept or store.is_locked(path))
        for part in _PARTS
        for path in sorted((store.home() / part).glob("*"), key=store.last_use)
    ]
    found.sort(key=lambda entry: entry.is_in_use)
    counted: set[tuple[int, int]] = set()
    return [entry._replace(size=files.size(entry.path, counted)) for entry in found[::-1]][::-1]


def _bundles() -> list[lock.Bundle]:
    here = workspace.find(Path.cwd())
    folders = [lock.LOCKS, *([here / workspace.LOCKS] if here else [])]
    return [lock.read(path) for folder in folders for path in sorted(folder.glob("*.json"))]


def _gb(size: int) -> str:
    return f"{size / 1e9:6.1f} GB"


def summary() -> Iterator[str]:
    found, cache = entries(), files.size(disk_cache.path())
    listed = {*_PARTS, disk_cache.path().name}
    rest = sum(files.size(path) for path in store.home().glob("*") if path.name not in listed)
    yield f"{_gb(sum(entry.size for entry in found) + cache + rest)}  {store.home()}"
    for part, meaning in _PARTS.items():
        yield f"{_gb(sum(e.size for e in found if e.part == part))}  {part}: {meaning}"
    names = {fetch.tree_path(bundle): bundle.name for bundle in _bundles()}
    for entry in sorted((e for e in found if e.part == "trees"), key=lambda e: -e.size)[:5]:
        yield f"{_gb(entry.size)}    {names.get(entry.path, 'of another lock')}"
    yield f"{_gb(cache)}  disk-cache: results of builds, at most {disk_cache.limit() / 1e9:g} GB"
    yield f"{_gb(rest)}  the rest, which is not trimmed"


def trim(limit: float) -> int:
    """Remove entries until all but the disk cache fit in `limit` bytes. Return the bytes freed."""
    found = entries()
    excess, freed = sum(entry.size for entry in found) - limit, 0
    for entry in found:
        is_due = freed < excess or entry.part == wheel_workspaces.PART
        # Measuring takes seconds, in which a command may have taken the entry.
        if is_due and not entry.is_in_use and not store.is_locked(entry.path):
            store.remove(entry.path)
            freed += entry.size
    return freed + disk_cache.trim(disk_cache.folders(), disk_cache.limit())


def damaged() -> Iterator[tuple[Path, str]]:
    """Each entry that is not what was fetched, and why."""
    for tree in sorted((store.home() / "trees").glob("*")):
        if names := seal.edits(tree, thorough=True):
            yield tree, f"{len(names)} of its files changed, such as {names[0]}"
    # A makers' archive of a source is pinned by its files, and checked whenever it is unpacked.
    by_content = {bundle.sha256 for bundle in _bundles()}
    for file in sorted((store.home() / "downloads").glob("*/*")):
        if file.parent.name not in by_content and file_hash(file) != file.parent.name:
            yield file.parent, f"{file.name} has another hash"


def main() -> int:
    parser = argparse.ArgumentParser(prog="rules-torch store", description=__doc__)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--trim",
        nargs="?",
        type=float,
        const=10,
        metavar="GB",
        help="remove the workspaces of `wheel`, then downloads and what was used longest ago, "
        "down to this size (10), not counting the disk cache",
    )
    add("--verify", action="store_true", help="check every file against its hash")
    options = parser.parse_args()
    if options.verify:
        found = dict(damaged())
        for path, why in found.items():
            print(f"{path}: {why}")
        fix = shlex.join(["rm", "-r", "-f", *map(os.fspath, found)])
        print(f"To fetch them again: {fix}" if found else "Every file is as it was fetched.")
        return int(bool(found))
    if options.trim is not None:
        if not 0 <= options.trim < math.inf:
            raise Error(f"--trim is {options.trim}. Give the gigabytes to keep, such as 10.")
        print(f"Freed {_gb(trim(options.trim * 1e9)).strip()}.")
    print(*summary(), sep="\n")
    if store.home().exists():
        print(f"{_gb(shutil.disk_usage(store.home()).free)}  free")
    return 0
