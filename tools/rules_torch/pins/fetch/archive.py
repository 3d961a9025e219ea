"""Unpack tar, zip and deb files. Nothing is written outside the destination."""

from __future__ import annotations

import fnmatch
import io
import lzma
import os
import posixpath
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from rules_torch.pins.fetch.transfer import UnavailableError


@dataclass(frozen=True)
class _Member:
    """A file, which `open` reads, or a symbolic link to `link`."""

    name: str
    open: Callable[[], IO[bytes] | None]
    executable: bool
    link: str
    modified: float


def extract(
    file: Path,
    tree: Path,
    strip: str = "",
    keep: Callable[[str], bool] = lambda _: True,
    *,
    drop_outward_links: bool = False,
    keep_times: bool = False,
) -> None:
    """Unpack the kept files of the archive's folder `strip`, whose parts may hold wildcards."""
    links = {}
    try:
        for member in _members(file):
            name = _stripped(member.name, strip)
            if not name or not keep(name):
                continue
            path = tree / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if member.link:
                links[path] = member.link
            elif content := member.open():
                with content, path.open("wb") as output:
                    shutil.copyfileobj(content, output, 1 << 20)
                path.chmod(0o755 if member.executable else 0o644)
                if keep_times:
                    os.utime(path, (member.modified, member.modified))
        _create_links(tree, links, drop_outward_links)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        KeyError,
        ValueError,
        FileExistsError,
        IsADirectoryError,
        NotADirectoryError,
    ) as error:
        raise UnavailableError(f"cannot unpack {file.name}: {error}") from error


def _create_links(tree: Path, links: dict[Path, str], drop_outward: bool) -> None:
    """Links come last, when every folder exists, so that no write can pass through one."""
    for path, target in links.items():
        path.symlink_to(target)
    root = tree.resolve()
    outward = [path for path in links if not Path(os.path.realpath(path)).is_relative_to(root)]
    for path in outward:
        if not drop_outward:
            raise ValueError(
                f"the link {path.relative_to(tree)} points outside the tree, to {links[path]}"
            )
        path.unlink()


def _stripped(name: str, strip: str) -> str:
    if name.startswith("/") or ".." in name.split("/"):
        raise ValueError(f"the member {name} lies outside the archive's folder")
    parts = posixpath.normpath(name).split("/")
    patterns = [pattern for pattern in strip.split("/") if pattern not in ("", ".")]
    if all(map(fnmatch.fnmatchcase, parts, patterns)):
        return "/".join(parts[len(patterns) :])
    return ""


def _members(file: Path) -> Iterator[_Member]:
    with file.open("rb") as stream:
        magic = stream.read(8)
        if magic == b"!<arch>\n":
            yield from _tar_members(_deb_payload(stream))
        elif magic.startswith(b"PK\x03\x04"):
            yield from _zip_members(stream)
        else:
            stream.seek(0)
            yield from _tar_members(stream)


def _tar_members(stream: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=stream) as tar:
        for info in tar:
            if info.isfile() or info.islnk() or info.issym():
                link = info.linkname if info.issym() else ""
                executable = bool(info.mode & 0o100)
                read = partial(tar.extractfile, info)
                yield _Member(info.name, read, executable, link, info.mtime)


def _zip_members(stream: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            if not info.is_dir():
                mode = info.external_attr >> 16
                link = archive.read(info).decode() if stat.S_ISLNK(mode) else ""
                read, modified = (
                    partial(archive.open, info),
                    time.mktime((*info.date_time, 0, 0, 0)),
                )
                yield _Member(info.filename, read, bool(mode & 0o100), link, modified)


def _deb_payload(stream: IO[bytes]) -> IO[bytes]:
    """A deb is an ar archive: 60-byte headers, each before its member, padded to an even size."""
    while header := stream.read(60):
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            return io.BytesIO(stream.read(size))
        stream.seek(size + size % 2, os.SEEK_CUR)
    raise ValueError("it has no data.tar member")
