"""Learns all that the checks need about one file of a package, in one pass over its bytes."""

from __future__ import annotations

import errno
import hashlib
import itertools
import re
import struct
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, BinaryIO, cast

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError

from rules_torch.formats import elf, pe
from rules_torch.formats.binary import Binary

_CHUNK = 4 << 20
_OVERLAP = 1024
_LARGEST_TEXT = 64 << 20
_KEPT_TEXT = re.compile(
    r"\.dist-info/(RECORD|WHEEL|METADATA)$|^info/(index|paths)\.json$|^[^/]+/build-version$"
    r"|\.(cdx\.json|cmake|pc)$"
)
_EXECROOT = b"/execroot/"
_PATH_END = re.compile(rb"(?:(?<![\w.+/@~}*)-])|(?<=-[IL]))/[\w.+/@~-]+$")


@dataclass(frozen=True)
class Member:
    path: str
    size: int = 0
    sha256: str = ""
    link: str | None = None  # The member that a symbolic or hard link names.
    text: str | None = None  # Only of metadata and of CMake and pkg-config files.
    binary: Binary | None = None
    damage: str | None = None  # Why a file that starts as a binary cannot be read as one.
    execroot: str | None = None  # The first absolute path into a Bazel output base.


def scan(path: str, stream: IO[bytes]) -> Member:
    digest = hashlib.sha256()
    size, execroot, tail = 0, None, b""

    def observed(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal size, execroot, tail
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
            execroot = execroot or _execroot(tail + chunk)
            tail = chunk[-_OVERLAP:]
            yield chunk

    head = stream.read(_CHUNK)
    chunks = observed(itertools.chain([head], iter(lambda: stream.read(_CHUNK), b"")))
    text = binary = damage = None
    if head.startswith(elf.MAGIC) or pe.is_pe(head):
        binary, damage = _binary(chunks, head.startswith(elf.MAGIC))
    elif _KEPT_TEXT.search(path):
        text = b"".join(itertools.islice(chunks, _LARGEST_TEXT // _CHUNK)).decode(errors="replace")
    for _ in chunks:
        pass
    return Member(path, size, digest.hexdigest(), None, text, binary, damage, execroot)


def _binary(chunks: Iterator[bytes], is_elf: bool) -> tuple[Binary | None, str | None]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.flush()
        try:
            return (elf.read if is_elf else pe.read)(cast(BinaryIO, copy)), None
        # The parsers report some kinds of damage by whatever exception they run into.
        except (
            ELFError,
            ConstructError,
            struct.error,
            ValueError,
            LookupError,
            AssertionError,
            AttributeError,
            OverflowError,
            MemoryError,
        ) as error:
            return None, str(error) or type(error).__name__
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return None, "it holds an impossible offset"


def _execroot(data: bytes) -> str | None:
    position = data.find(_EXECROOT)
    while position >= 0:
        match = _PATH_END.search(data[max(0, position - _OVERLAP) : position])
        if match:
            return (match.group() + _EXECROOT).decode()
        position = data.find(_EXECROOT, position + 1)
    return None
