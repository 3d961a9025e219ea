"""The files of a package, and how `package_files` maps sources to them."""

from __future__ import annotations

import fnmatch
import hashlib
import io
import os
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from rules_torch.actions.package.description import Files
from rules_torch.errors import Error


@dataclass(frozen=True)
class Entry:
    path: str
    content: Path | bytes
    executable: bool = False
    origin: str = "the packaging rules"

    @property
    def mode(self) -> int:
        """Never the source's own, which depends on the umask and on the cache."""
        return 0o755 if self.executable else 0o644

    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self) -> BinaryIO:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        return self.content.open("rb")

    def sha256(self) -> str:
        digest = hashlib.sha256()
        with self.open() as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
        return digest.hexdigest()


def expand(files: Files, below: str) -> Iterator[Entry]:
    """The entries of a `package_files` target whose paths start in the folder `below`."""
    unused = set(files.renames)
    for source, name in _walk(files.sources):
        unused.discard(name)
        path = posixpath.join(files.prefix, _destination(files, name))
        if _matches(path, files.include or ("*",)) and not _matches(path, files.exclude):
            yield Entry(join(below, path, files.label), source, files.executable, files.label)
    if unused:
        raise Error(
            f"{files.label} renames {min(unused)}, which is not among its srcs. "
            "A key of `renames` is a file's path inside its own Bazel package"
        )


def _walk(sources: dict[str, str]) -> Iterator[tuple[Path, str]]:
    for source, name in sources.items():
        if not os.path.isdir(source):
            yield Path(source), name
        for folder, _, names in os.walk(source, followlinks=True):
            for file in (Path(folder, each) for each in names):
                yield file, posixpath.join(name, file.relative_to(source).as_posix())


def _destination(files: Files, name: str) -> str:
    if name in files.renames:
        return files.renames[name]
    if files.flatten:
        return posixpath.basename(name)
    if not PurePosixPath(name).parent.is_relative_to(files.strip_prefix):
        raise Error(
            f"{files.label} strips the prefix {files.strip_prefix!r}, which {name} does not have. "
            "Change `strip_prefix`, or move the file to another package_files"
        )
    return PurePosixPath(name).relative_to(files.strip_prefix).as_posix()


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def join(folder: str, path: str, origin: str) -> str:
    if path.startswith("/") or "\\" in path or ".." in path.split("/") or not path.isprintable():
        raise Error(f"{origin} gives the path {path!r}: use a relative one, with / and without ..")
    return posixpath.normpath(posixpath.join(folder, path))


def merge(entries: Iterable[Entry]) -> list[Entry]:
    """Sort entries by path. Two may share a path only if they hold the same bytes."""
    merged: dict[str, Entry] = {}
    for entry in entries:
        first = merged.setdefault(entry.path, entry)
        if first.content != entry.content and first.sha256() != entry.sha256():
            raise Error(
                f"{first.origin} and {entry.origin} put different files at {entry.path}. "
                "Exclude or rename one of them"
            )
    for entry in merged.values():
        folder = entry.path
        while folder := folder.rpartition("/")[0]:
            if folder in merged:
                raise Error(
                    f"{merged[folder].origin} puts a file at {folder}, where {entry.origin} "
                    f"needs a folder for {entry.path}. Rename one of them"
                )
    return [merged[path] for path in sorted(merged)]
