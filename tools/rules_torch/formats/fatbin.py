"""Lists the GPU codes in a `.nv_fatbin` section, reading only its headers."""

from __future__ import annotations

import struct
from collections import Counter
from typing import BinaryIO

_MAGIC = 0xBA55ED50
_FATBIN = struct.Struct("<IHHQ")  # magic, version, header size, size of the entries
_ENTRY = struct.Struct("<HHIQ12xI8xQ")  # kind, version, header size, payload size, arch, flags
_KINDS = {1: "compute", 2: "sm", 8: "lto"}
_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}
_ALIGNMENT = 8


def codes(file: BinaryIO, start: int, size: int) -> Counter[str]:
    """Count, for each code, the fatbins that hold it."""
    found: Counter[str] = Counter()
    offset, end = start, start + size
    while offset + _FATBIN.size <= end:
        file.seek(offset)
        magic, _, header_size, entries_size = _FATBIN.unpack(file.read(_FATBIN.size))
        if magic == 0:  # The linker's padding between objects.
            offset += _ALIGNMENT
            continue
        if magic != _MAGIC or header_size < _FATBIN.size:
            raise ValueError(f"no fatbin header at offset {offset}")
        first = offset + header_size
        offset = first + entries_size
        found.update(_entries(file, first, min(offset, end)))
        offset += -(offset - start) % _ALIGNMENT
    return found


def _entries(file: BinaryIO, offset: int, end: int) -> set[str]:
    names = set()
    while offset + _ENTRY.size <= end:
        file.seek(offset)
        kind, _, header_size, payload_size, arch, flags = _ENTRY.unpack(file.read(_ENTRY.size))
        if header_size < _ENTRY.size:
            raise ValueError(f"no fatbin entry at offset {offset}")
        if kind in _KINDS:
            suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
            names.add(f"{_KINDS[kind]}_{arch}{suffix}")
        offset += header_size + payload_size
    return names
