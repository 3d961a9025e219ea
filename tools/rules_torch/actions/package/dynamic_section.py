"""Edits a binary's dynamic section in place, in the room that `toolchains/gcc/layout.ld` leaves.

patchelf and LIEF need no such room, but take twice the binary's size in memory.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

_NULL, _NEEDED, _STRSZ, _RPATH, _RUNPATH = 0, 1, 10, 15, 29
_ENTRY = struct.Struct("<qQ")


def edit(path: Path, rpath: str, more_needed: Sequence[str]) -> bool:
    """Set DT_RPATH, and add DT_NEEDED entries after the others.

    Returns False, and changes nothing, if the binary has no room for that.
    """
    with path.open("r+b") as file:
        elf = ELFFile(file)
        table: Any = elf.get_section_by_name(".dynamic")
        if table is None or elf.elfclass != 64 or not elf.little_endian:
            return False
        strings: Any = elf.get_section(table["sh_link"])
        old = list(itertools.takewhile(lambda e: e[0] != _NULL, _ENTRY.iter_unpack(table.data())))
        used = dict(old)[_STRSZ]

        text = b""
        entries = [entry for entry in old if entry[0] == _NEEDED]
        for tag, value in [*((_NEEDED, name) for name in more_needed), (_RPATH, rpath)]:
            entries.append((tag, used + len(text)))
            text += value.encode() + b"\0"
        entries += [entry for entry in old if entry[0] not in (_NEEDED, _RPATH, _RUNPATH, _STRSZ)]
        entries += [(_STRSZ, used + len(text)), (_NULL, 0)]
        packed = b"".join(_ENTRY.pack(*entry) for entry in entries)
        if len(packed) > table["sh_size"] or used + len(text) > strings["sh_size"]:
            return False

        file.seek(strings["sh_offset"] + used)
        file.write(text)
        file.seek(table["sh_offset"])
        file.write(packed.ljust(table["sh_size"], b"\0"))
    return True
