"""Operations on unpacked trees."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rules_torch.errors import Error


def walk(tree: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each entry with its relative path: sorted, and a folder after its content."""
    for entry in sorted(os.scandir(tree), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from walk(Path(entry.path), f"{prefix}{entry.name}/")
        yield prefix + entry.name, entry


def selector(include: Sequence[str], exclude: Sequence[str]) -> Callable[[str], bool]:
    """Whether a relative path is kept. Patterns are Bazel's globs; no `include` keeps all."""
    included, excluded = _compile(include or ["**"]), _compile(exclude)
    return lambda path: bool(included.fullmatch(path)) and not excluded.fullmatch(path)


def _compile(globs: Sequence[str]) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
    patterns = (
        "".join(wildcards.get(part, re.escape(part)) for part in re.split(r"(\*\*/|\*\*|\*)", glob))
        for glob in globs
    )
    return re.compile("|".join(patterns), re.DOTALL)


def prune(tree: Path, keep: Callable[[str], bool]) -> None:
    """Delete the files that are not kept, and the folders that this leaves empty."""
    for name, entry in walk(tree):
        if not entry.is_dir(follow_symlinks=False):
            if not keep(name):
                os.unlink(entry)
        elif not os.listdir(entry):
            os.rmdir(entry)


def merge(source: Path, destination: Path, root: Path | None = None) -> None:
    """Move the content of `source` into `destination`, replacing files of the same name."""
    destination.mkdir(parents=True, exist_ok=True)
    root = root or destination.resolve()
    for entry in sorted(source.iterdir()):
        target = destination / entry.name
        if entry.is_dir() and not entry.is_symlink() and target.is_dir():
            if not target.resolve().is_relative_to(root):
                raise Error(f"cannot unpack into {target}: it is a link that leaves the tree")
            merge(entry, target, root)
        else:
            entry.replace(target)
    source.rmdir()


def normalize_modes(tree: Path, *, executables: bool = True) -> None:
    """Give every entry mode 644 or 755, whatever the archive and the umask said."""
    tree.chmod(0o755)
    for _, entry in walk(tree):
        if not entry.is_symlink():
            runs = entry.is_dir() or (executables and entry.stat().st_mode & 0o100)
            os.chmod(entry, 0o755 if runs else 0o644)


def link_or_copy(source: str, destination: str) -> None:
    """A `copy_function` for `shutil.copytree` that makes hard links where it can."""
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def publish(file: Path, place: Path) -> Path:
    """Copy a file so that no one ever finds only a part of it at its place."""
    place.parent.mkdir(parents=True, exist_ok=True)
    staged = place.with_name(f".{place.name}.part")
    try:
        shutil.copyfile(file, staged)
        return staged.replace(place)
    finally:
        staged.unlink(missing_ok=True)


def size(path: Path, counted: set[tuple[int, int]] | None = None) -> int:
    """The bytes below a folder that may be changing.

    A file with several names counts once, among all the calls that share `counted`.
    """
    total, counted = 0, set() if counted is None else counted
    for folder, _, names in os.walk(path):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = os.lstat(os.path.join(folder, name))
                if (status.st_dev, status.st_ino) not in counted:
                    counted.add((status.st_dev, status.st_ino))
                    total += status.st_size
    return total
