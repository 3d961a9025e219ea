"""Reads ELF files.

pyelftools parses the structure. The symbol table is unpacked in bulk instead, because building an
object for each of a large library's 100,000 symbols takes most of a minute.
"""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from rules_torch.formats import fatbin
from rules_torch.formats.binary import Binary, VersionNeed

MAGIC = b"\x7fELF"

_MACHINES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64", "EM_386": "i686"}
_STRING_SECTIONS = (".rodata", ".debug_str", ".debug_line_str")
_SOURCE_PATH = re.compile(rb"/(?<=\0/)[\w.+-]+/[\w.+/-]{1,300}\.(?:c|cc|cpp|cu|cuh|h|hpp)(?=\0)")
_CHUNK = 8 << 20
_LOCAL_BINDING, _WEAK_BINDING = 0, 2
_HIDDEN_VISIBILITIES = (1, 2)


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def needed(path: Path) -> tuple[str, ...]:
    """The DT_NEEDED entries of a file, without reading the rest."""
    with path.open("rb") as file:
        return tuple(_dynamic(ELFFile(file))["needed"])


def exports(path: Path) -> list[str]:
    """The symbols that a file defines for others, without reading the rest."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        return _symbols(elf, {section.name: section for section in elf.iter_sections()})[2]


def build_id(path: Path) -> str | None:
    with path.open("rb") as file:
        section: Any = ELFFile(file).get_section_by_name(".note.gnu.build-id")
        return str(next(section.iter_notes())["n_desc"]) if section else None


def read(file: BinaryIO) -> Binary | None:
    """Describe a library or a program. Object files and GPU code give None."""
    elf = ELFFile(file)
    if elf["e_type"] not in ("ET_DYN", "ET_EXEC") or elf["e_machine"] in ("EM_CUDA", "EM_AMDGPU"):
        return None
    sections = {section.name: section for section in elf.iter_sections()}
    if ".text" in sections and sections[".text"]["sh_type"] == "SHT_NOBITS":
        return None  # Separate debug symbols, which nothing loads.
    machine = _MACHINES.get(elf["e_machine"], str(elf["e_machine"]))
    dynamic = _dynamic(elf)
    imports, weak, defined = _symbols(elf, sections)
    gpu = sections.get(".nv_fatbin")
    return Binary(
        format="elf",
        machine=machine,
        soname=next(iter(dynamic["soname"]), None),
        needed=tuple(dynamic["needed"]),
        rpath=tuple(part for entry in dynamic["rpath"] for part in entry.split(":")),
        runpath=tuple(part for entry in dynamic["runpath"] for part in entry.split(":")),
        executable_stack=_executable_stack(elf, machine),
        version_needs=tuple(_version_needs(sections, imports)),
        imports=frozenset(name for names in imports.values() for name in names),
        weak_imports=frozenset(weak),
        exports=tuple(defined),
        gpu_codes=fatbin.codes(file, gpu["sh_offset"], gpu["sh_size"]) if gpu else {},
        source_paths=tuple(sorted(_source_paths(file, sections))),
    )


def _dynamic(elf: Any) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {"needed": [], "soname": [], "rpath": [], "runpath": []}
    for segment in elf.iter_segments("PT_DYNAMIC"):
        for tag in segment.iter_tags():
            name = str(tag["d_tag"]).removeprefix("DT_").lower()
            if name in values:
                values[name].append(getattr(tag, name))
    return values


def _executable_stack(elf: Any, machine: str) -> bool:
    for segment in elf.iter_segments("PT_GNU_STACK"):
        return bool(segment["p_flags"] & P_FLAGS.PF_X)
    # Without the header, the loader takes the architecture's default.
    return machine in ("x86_64", "i686")


def _symbols(
    elf: Any, sections: dict[str, Any]
) -> tuple[dict[int, list[str]], list[str], list[str]]:
    """The undefined symbols by version index, the weak ones among them, and the exported ones."""
    imports: dict[int, list[str]] = defaultdict(list)
    weak: list[str] = []
    defined: list[str] = []
    table = sections.get(".dynsym")
    if table is None:
        return imports, weak, defined
    order = "<" if elf.little_endian else ">"
    layout = order + ("IBBH16x" if elf.elfclass == 64 else "I8xBBH")
    strings = elf.get_section(table["sh_link"]).data()
    versions = sections[".gnu.version"].data() if ".gnu.version" in sections else b""
    for index, (start, info, other, section) in enumerate(struct.iter_unpack(layout, table.data())):
        if info >> 4 == _LOCAL_BINDING or other & 3 in _HIDDEN_VISIBILITIES:
            continue
        name = strings[start : strings.index(0, start)].decode(errors="replace")
        if section:
            defined.append(name)
        else:
            version = struct.unpack_from(order + "H", versions, 2 * index)[0] if versions else 0
            imports[version & 0x7FFF].append(name)
            weak += [name] * (info >> 4 == _WEAK_BINDING)
    return imports, weak, defined


def _version_needs(
    sections: dict[str, Any], imports: dict[int, list[str]]
) -> Iterator[VersionNeed]:
    if ".gnu.version_r" in sections:
        for library, versions in sections[".gnu.version_r"].iter_versions():
            for version in versions:
                symbols = sorted(imports.get(version["vna_other"], ()))
                yield VersionNeed(library.name, version.name, tuple(symbols))


def _source_paths(file: BinaryIO, sections: dict[str, Any]) -> set[str]:
    """Absolute paths of source files, as `__FILE__` and debug information leave them."""
    found = set()
    for section in (sections[name] for name in _STRING_SECTIONS if name in sections):
        file.seek(section["sh_offset"])
        tail = b"\0"
        for done in range(0, section["sh_size"], _CHUNK):
            data = tail + file.read(min(_CHUNK, section["sh_size"] - done))
            if len(data) == len(tail):
                raise ValueError(f"section {section.name} runs past the end of the file")
            found.update(_SOURCE_PATH.findall(data))
            tail = data[-1024:]
    return {path.decode() for path in found if not path.startswith(b"/proc/self/cwd/")}
