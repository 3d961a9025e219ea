"""Reads the symbols and relocations of a 64-bit ELF object.

pyelftools would build an object for each of 100,000 sections, so the tables are unpacked here.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_SYMBOLS, _RELOCATIONS, _NO_BITS = 2, 4, 8
_SECTION_INDEXES, _EXTENDED_INDEX = 18, 0xFFFF


class Section(NamedTuple):
    kind: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
    name: str
    binding: int
    kind: int
    section: int
    start: int
    size: int


class Object:
    def __init__(self, data: bytes) -> None:
        self._data = data
        (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
        count = count or struct.unpack_from("<Q", data, table + 32)[0]
        rows = struct.iter_unpack("<4xI16xQQII16x", data[table : table + 64 * count])
        self.sections = list(map(Section._make, rows))
        self.symbols = list(self._symbols())

    def content(self, index: int, start: int = 0, end: int | None = None) -> bytes:
        """A section's bytes, or a part of them."""
        kind, offset, size, _, _ = self.sections[index]
        end = size if end is None else end
        return bytes(end - start) if kind == _NO_BITS else self._data[offset + start : offset + end]

    def relocations(self) -> Iterator[tuple[int, Iterator[tuple[int, int, int, int]]]]:
        """Each section that has some, with their offsets, types, symbols and addends."""
        for index, section in enumerate(self.sections):
            if section.kind == _RELOCATIONS:
                yield section.info, struct.iter_unpack("<QIIq", self.content(index))

    def _symbols(self) -> Iterator[Symbol]:
        kinds = [section.kind for section in self.sections]
        table = kinds.index(_SYMBOLS)
        names = self.content(self.sections[table].link)
        extended = self.content(kinds.index(_SECTION_INDEXES)) if _SECTION_INDEXES in kinds else b""
        rows = struct.iter_unpack("<IBxHQQ", self.content(table))
        for number, (name, info, section, start, size) in enumerate(rows):
            if section == _EXTENDED_INDEX:
                (section,) = struct.unpack_from("<I", extended, 4 * number)
            text = names[name : names.index(0, name)].decode(errors="replace")
            yield Symbol(text, info >> 4, info & 15, section, start, size)
