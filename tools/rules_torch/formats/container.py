"""Reads the members of a package without unpacking it, and refuses a damaged or unsafe one."""

from __future__ import annotations

import lzma
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import zstandard

from rules_torch.errors import Error
from rules_torch.formats.member import Member, scan

FORMATS = {".whl": "wheel", ".zip": "archive", ".conda": "conda"}
DEFAULT_EXPANSION = 100

# Any ratio is harmless below this size.
_HARMLESS_SIZE = 64 << 20
_TAR_HEADER = 512
_READERS = 4
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
    tarfile.TarError,
    EOFError,
    ValueError,
    RuntimeError,  # Encryption, or an unknown compression.
)


class Refusal(Error):
    """The file cannot be audited."""


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise Refusal(f"{path} is not a package: the audit reads {', '.join(FORMATS)} files")
    return FORMATS[path.suffix.lower()]


def members(path: Path, max_expansion: float) -> dict[str, Member]:
    read = _conda_members if format_of(path) == "conda" else _zip_members
    found: dict[str, Member] = {}
    try:
        limit = max(_HARMLESS_SIZE, max_expansion * path.stat().st_size)
        with zipfile.ZipFile(path) as archive:
            for member in read(archive, limit):
                if found.setdefault(member.path, member) is not member:
                    raise Refusal(f"it holds {member.path} twice")
    except Refusal as error:
        raise Refusal(f"{path} is refused: {error}") from None
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise Refusal(f"{path} is damaged or cut ({error}): download or build it again") from None
    return found


def _zip_members(archive: zipfile.ZipFile, limit: float) -> Iterator[Member]:
    for info in archive.infolist():
        _inside(info.filename)
    # zipfile never gives more bytes than an entry declares.
    _check_size(sum(info.file_size for info in archive.infolist()), limit)

    def read(info: zipfile.ZipInfo) -> Member:
        with archive.open(info) as stream:
            if stat.S_ISLNK(info.external_attr >> 16):
                return _symlink(_inside(info.filename), stream.read(4096).decode())
            return scan(_inside(info.filename), stream)

    files = [info for info in archive.infolist() if not info.is_dir()]
    pool = ThreadPoolExecutor(_READERS)
    try:
        yield from pool.map(read, sorted(files, key=lambda info: -info.file_size))
    finally:
        pool.shutdown(cancel_futures=True)


def _conda_members(archive: zipfile.ZipFile, limit: float) -> Iterator[Member]:
    total = 0
    for part in ("info", "pkg"):
        names = [name for name in archive.namelist() if re.fullmatch(rf"{part}-.*\.tar\.zst", name)]
        if len(names) != 1:
            raise Refusal(f"a conda package holds one {part}-*.tar.zst, and this has {len(names)}")
        with (
            archive.open(names[0]) as packed,
            zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as plain,
            tarfile.open(fileobj=plain, mode="r|", bufsize=1 << 16) as tar,
        ):
            for info in tar:
                path = _inside(info.name)
                total += _TAR_HEADER + info.size
                _check_size(total, limit)
                if info.issym():
                    yield _symlink(path, info.linkname)
                elif info.islnk():
                    yield Member(path, link=_inside(info.linkname))
                elif stream := tar.extractfile(info):
                    yield scan(path, stream)
                elif not info.isdir():
                    raise Refusal(f"{path} is a device or a pipe")


def _check_size(size: int, limit: float) -> None:
    if size > limit:
        raise Refusal(
            f"it expands to {size / 1e6:,.0f} MB or more, over the limit of {limit / 1e6:,.0f} MB "
            "for a file of its size. If that is expected, raise --max-expansion"
        )


def _inside(name: str) -> str:
    if re.match(r"[/\\]|[A-Za-z]:", name) or ".." in re.split(r"[/\\]", name):
        raise Refusal(f"its entry {name!r} leaves the folder that it is unpacked in")
    return posixpath.normpath(name)


def _symlink(path: str, target: str) -> Member:
    resolved = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    if resolved.startswith("/") or resolved.split("/")[0] == "..":
        raise Refusal(f"its link {path!r} -> {target!r} leaves the folder that it is unpacked in")
    return Member(path, link=resolved)
