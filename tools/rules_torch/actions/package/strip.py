"""Strips an ELF binary while copying it. binutils would hold its largest section in memory."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, BinaryIO

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

_DROPPED = (".symtab", ".strtab", ".debug_", ".zdebug_", ".gdb_index")
_CHUNK = 8 << 20


def _append(source: BinaryIO, start: int, size: int, target: BinaryIO) -> None:
    source.seek(start)
    for done in range(0, size, _CHUNK):
        target.write(source.read(min(_CHUNK, size - done)))


def _align(target: BinaryIO, alignment: int) -> int:
    return target.seek(-target.tell() % max(alignment, 1), os.SEEK_CUR)


def copy(path: Path, destination: Path) -> bool:
    """Copy all but the symbol table and the debug information.

    Returns False, and writes nothing, if that would renumber a section that another refers to.
    """
    with path.open("rb") as source:
        elf: Any = ELFFile(source)
        sections = list(elf.iter_sections())
        loaded = [section for section in sections if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        rest = [each for each in sections[1 + len(loaded) :] if not each.name.startswith(_DROPPED)]
        if not loaded or loaded[-1] is not sections[len(loaded)] or any(s["sh_link"] for s in rest):
            return False
        kept = [sections[0], *loaded, *rest]
        names = sections[elf.get_shstrndx()]
        end = max(segment["p_offset"] + segment["p_filesz"] for segment in elf.iter_segments())
        with destination.open("wb") as target:
            _append(source, 0, end, target)
            for section in rest:
                start = section["sh_offset"]
                section.header.sh_offset = _align(target, section["sh_addralign"])
                _append(source, start, section["sh_size"], target)
            elf.header.e_shoff = _align(target, 8)
            elf.header.e_shnum = len(kept)
            elf.header.e_shstrndx = [section is names for section in kept].index(True)
            target.writelines(elf.structs.Elf_Shdr.build(section.header) for section in kept)
            target.seek(0)
            target.write(elf.structs.Elf_Ehdr.build(elf.header))
    return True
