"""Lays out a source repository from the user's own tree, or from a pinned tree that gets patches.

Folders are linked whole wherever they can be, so Bazel sees edits, new files and removed files
by itself. Nothing is ever written into the source.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from rules_torch.errors import Error
from rules_torch.pins.fetch import files
from rules_torch.pins.fetch.source import BAZEL_FILES
from rules_torch.pins.lock import Bundle

_VERSION_FILE = "version.txt"


def _series(version: str) -> list[str]:
    return version.split(".")[:2]


def check_tree(bundle: Bundle, tree: Path) -> None:
    """Refuse a folder that the bundle's overlay was not written for."""
    if not tree.is_absolute() or not tree.is_dir():
        raise Error(f"the source of {bundle.name} is set to {tree}. Give a folder's absolute path.")
    for name in bundle.include:
        if "*" not in name and not (tree / name).exists():
            raise Error(f"{tree} has no {name}, so it is not the top folder of {bundle.name}.")
    if _VERSION_FILE in bundle.include:
        version = (tree / _VERSION_FILE).read_text(encoding="utf-8-sig").strip()
        if _series(version) != _series(bundle.version):
            raise Error(
                f"{tree} is {bundle.name} {version}, but the overlay knows only "
                f"{'.'.join(_series(bundle.version))}. Check out that release, or port "
                f"{bundle.overlay}/overlay.BUILD and move the pin."
            )


def _ignored(tree: Path) -> set[str]:
    """What git ignores, such as the generated files that an earlier setup.py left in the tree."""
    if not (tree / ".git").exists():
        return set()
    command = [
        "git",
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ]
    try:
        listing = subprocess.check_output(command, cwd=tree, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Error(f"{tree} is a git checkout, but git cannot list it: {error}") from error
    # Python's caches are in every folder, and no overlay's glob matches them.
    return {name.rstrip("/") for name in listing.split("\0") if name and "__pycache__" not in name}


def _hidden(bundle: Bundle, tree: Path) -> Iterator[str]:
    """Files that the pinned tree would not have, and Bazel files, which would split the package."""
    selected, ignored = files.selector(bundle.include, bundle.exclude), _ignored(tree)
    patterns = [PurePosixPath(pattern).parts for pattern in bundle.include] or [("**",)]
    for folder, folders, names in os.walk(tree):
        below = Path(folder).relative_to(tree)
        for name in list(folders):
            path = below / name
            if str(path) in ignored or not any(_leads(path.parts, each) for each in patterns):
                folders.remove(name)
                yield str(path)
        for name in names:
            if (
                name in BAZEL_FILES
                or str(below / name) in ignored
                or not selected(str(below / name))
            ):
                yield str(below / name)


def _leads(folder: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether a folder can hold a match of the pattern."""
    for name, wanted in zip(folder, pattern):
        if "*" in wanted or name != wanted:
            return "*" in wanted
    return len(folder) < len(pattern)


def lay_out(
    bundle: Bundle, tree: Path, patched: Mapping[str, bytes | None], destination: Path
) -> list[Path]:
    """Fill `destination` with links, and the `patched` files. Return the listed folders."""
    hidden = {*_hidden(bundle, tree), *patched}
    opened = {str(parent) for name in hidden for parent in PurePosixPath(name).parents}
    listed = []
    for folder in sorted(opened | {"."}):
        (destination / folder).mkdir(parents=True, exist_ok=True)
        if not (tree / folder).is_dir():
            continue
        listed.append(tree / folder)
        for source in listed[-1].iterdir():
            name = str(source.relative_to(tree))
            if name not in hidden and name not in opened:
                (destination / name).symlink_to(source)
    for name, content in patched.items():
        if content is not None and os.path.basename(name) not in BAZEL_FILES:
            with (destination / name).open("xb") as file:
                file.write(content)
    return listed
