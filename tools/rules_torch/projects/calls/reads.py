"""Tells whether a compile would read the same files as before, without running the preprocessor.

A compile's result can change only through a file with a name that it has read or looked for. So the
state of a compile is the place and content of every file in the build's folders with such a name.
That also notices a new header which hides an old one.
"""

from __future__ import annotations

import hashlib
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

# A file's times have the grain of the kernel's clock, so a newer change might not show in them.
SETTLED_NS = 20_000_000

_SOUGHT = re.compile(rb'(?:#\s*include|__has_include)\w*[\s(]*[<"]([^">\n]+)')
_UNSPELLED = re.compile(rb"__has_include\w*\s*\(\s*\w")
_TESTED = re.compile(rb"__has_include[^\n]*")


class File(NamedTuple):
    """`digest` is empty for one that is missing."""

    changed: int = 0
    digest: str = ""
    # The base names that it includes or tests for. None if a macro hides one that it tests.
    sought: frozenset[str] | None = frozenset()
    # Its lines that test for a header.
    tests: bytes = b""


# Each of a large project's compiles reads the same thousands of headers.
_FILES: dict[str, tuple[int, File]] = {}


def file(path: str) -> File:
    """What a file holds now."""
    try:
        status = os.stat(path)
        inode, known = _FILES.get(path, (None, File()))
        if (inode, known.changed) == (status.st_ino, status.st_ctime_ns):
            return known
        is_settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
        text = Path(path).read_bytes() if os.path.isfile(path) else b""
    except OSError:
        return File()
    sought = frozenset(os.path.basename(os.fsdecode(name)) for name in _SOUGHT.findall(text))
    found = File(
        status.st_ctime_ns,
        hashlib.sha256(text).hexdigest(),
        None if _UNSPELLED.search(text) else sought,
        b" ".join(_TESTED.findall(text)),
    )
    if is_settled:
        _FILES[path] = (status.st_ino, found)
    return found


def content(root: Path, names: Iterable[str]) -> str:
    """A digest of some files as they are now."""
    digests = (file(os.path.join(root, name)).digest for name in names)
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


class Index:
    """The files below some folders, by name. It lists a folder again only if that has changed."""

    def __init__(self, root: Path, folders: Sequence[Path]) -> None:
        self._root, self._tops = f"{root}/", list(map(str, folders))
        self._lock = threading.Lock()
        self._listed: dict[str, tuple[int | None, list[str], list[str]]] = {}
        self._by_name: dict[str, set[str]] = defaultdict(set)

    def add(self, folder: Path) -> None:
        with self._lock:
            self._tops = list(dict.fromkeys([*self._tops, str(folder)]))

    def covers(self, name: str) -> bool:
        """Whether a path, which may start at the root, lies in one of the folders."""
        return os.path.join(self._root, name).startswith(tuple(f"{top}/" for top in self._tops))

    def _forget(self, folder: str) -> None:
        _, files, _ = self._listed.pop(folder, (None, [], []))
        for path in files:
            self._by_name[os.path.basename(path)].discard(path)
            self._by_name[""].discard(path)

    def _list(self, folder: str) -> list[str]:
        """Returns its folders."""
        try:
            changed = os.stat(folder).st_ctime_ns
            if folder in self._listed and self._listed[folder][0] == changed:
                return self._listed[folder][2]
            is_settled = time.time_ns() - changed > SETTLED_NS
            entries = [entry for entry in os.scandir(folder) if entry.name != ".git"]
        except OSError:
            self._forget(folder)
            return []
        self._forget(folder)
        folders, files = [], []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                files.append(entry.path)
                # A link to a folder may lead to a file of any name.
                self._by_name["" if entry.is_dir() else entry.name].add(entry.path)
        self._listed[folder] = (changed if is_settled else None, files, folders)
        return folders

    def _digest(self, path: str) -> tuple[int, str]:
        """When the file last changed, and what it holds."""
        if path in self._by_name[""]:
            try:
                return 0, os.readlink(path).removeprefix(self._root)
            except OSError:
                return 0, ""
        return file(path)[:2]

    def state(self, names: Iterable[str]) -> tuple[int, list[tuple[str, str]]]:
        """The time of the last change to a file with one of the names, and all these files."""
        with self._lock:
            pending = list(self._tops)
            while pending:
                pending += self._list(pending.pop())
            paths = sorted({p for name in ("", *names) for p in self._by_name.get(name, ())})
        found = [(path.removeprefix(self._root), *self._digest(path)) for path in paths]
        newest = max((changed for _, changed, _ in found), default=0)
        return newest, [(path, digest) for path, _, digest in found if digest]
