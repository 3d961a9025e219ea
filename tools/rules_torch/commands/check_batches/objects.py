"""Reads each function and variable of an object file, in a form that does not depend on its place.

pyelftools would build an object for each of 100,000 sections, so the tables are unpacked here.
"""

import bisect
import re
import struct
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from rules_torch.errors import Error

_SYMBOLS, _RELOCATIONS, _NO_BITS = 2, 4, 8
_SECTION_INDEXES, _EXTENDED_INDEX = 18, 0xFFFF
_KINDS = {1, 2, 6}  # Variables, functions and thread-local variables.
_SECTION_SYMBOL = 3
_LOCAL, _GLOBAL = 0, 1
# Code that is not position-independent loads numbers by these, and takes addresses by others.
_RELATIVE = {2, 4}
_LONGEST_TEXT = 4096

# CUDA's module id, which holds the name of the file or the batch.
_MODULE_ID = re.compile(
    r"\d*_*(?:_GLOBAL__N_|_INTERNAL|__nv_static_\d+_)?_[0-9a-f]{8}_\d+_\w+?_[0-9a-f]{8}"
)
# A function's static variable with a number at its end, as __COUNTER__ gives it.
_COUNTED = re.compile(r"^(_Z(?:GV)?Z.*E)\d+([A-Za-z_]+)\d+$")


class Definition(NamedTuple):
    """A symbol's bytes, and what they refer to, by offset."""

    content: bytes
    references: tuple[tuple[int, str], ...]
    # Whether it is emitted even if nothing uses it.
    is_strong: bool = False


# Several symbols can have one comparable name. Each is listed with its real one.
Definitions = dict[str, list[tuple[str, Definition]]]


class _Symbol(NamedTuple):
    name: str
    binding: int
    kind: int
    section: int
    start: int
    size: int


def comparable(name: str, is_local: bool) -> str:
    """Return a symbol's name without what depends on the batch. Compilers number local symbols."""
    plain = _MODULE_ID.sub("", name)
    if is_local or plain != name:
        return re.sub(r"\d+", "", plain)
    return _COUNTED.sub(r"\1\2", name)


class _Object:
    def __init__(self, data: bytes) -> None:
        self.data = data
        (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
        count = count or struct.unpack_from("<Q", data, table + 32)[0]
        # The type, offset, size, link and info of each section.
        self.sections = list(struct.iter_unpack("<4xI16xQQII16x", data[table : table + 64 * count]))
        self.symbols = self._symbols()
        self.named: dict[int, list[_Symbol]] = defaultdict(list)
        for symbol in self.symbols:
            if symbol.kind in _KINDS and 0 < symbol.section < count:
                self.named[symbol.section].append(symbol)
        self.relocations = {
            section[4]: sorted(struct.iter_unpack("<QIIq", self._content(index)))
            for index, section in enumerate(self.sections)
            if section[0] == _RELOCATIONS and section[4] in self.named
        }
        # A number with no name ends where the next constant that is referred to starts.
        starts = defaultdict(set)
        for _, kind, number, addend in (row for rows in self.relocations.values() for row in rows):
            starts[self.symbols[number].section].add(self._offset(kind, number, addend))
        self.starts = {section: sorted(offsets) for section, offsets in starts.items()}

    def _content(self, index: int, start: int = 0, end: int | None = None) -> bytes:
        kind, offset, size, _, _ = self.sections[index]
        end = size if end is None else end
        return bytes(end - start) if kind == _NO_BITS else self.data[offset + start : offset + end]

    def _symbols(self) -> list[_Symbol]:
        kinds = [section[0] for section in self.sections]
        table = kinds.index(_SYMBOLS)
        names = self._content(self.sections[table][3])
        extended = (
            self._content(kinds.index(_SECTION_INDEXES)) if _SECTION_INDEXES in kinds else b""
        )
        symbols = []
        rows = struct.iter_unpack("<IBxHQQ", self._content(table))
        for number, (name, info, section, start, size) in enumerate(rows):
            if section == _EXTENDED_INDEX:
                (section,) = struct.unpack_from("<I", extended, 4 * number)
            text = names[name : names.index(0, name)].decode(errors="replace")
            symbols.append(_Symbol(text, info >> 4, info & 15, section, start, size))
        return symbols

    def _offset(self, kind: int, number: int, addend: int) -> int:
        return self.symbols[number].start + addend + 4 * (kind in _RELATIVE)

    def _target(self, kind: int, number: int, addend: int) -> str:
        symbol = self.symbols[number]
        if symbol.kind != _SECTION_SYMBOL and not symbol.name.startswith(".L"):
            return comparable(symbol.name, symbol.binding == _LOCAL)
        offset, size = self._offset(kind, number, addend), self.sections[symbol.section][2]
        named = self.named.get(symbol.section, [])
        # An instruction may name the end of a variable, or a place a few bytes before it.
        around = [each for each in named if each.size == size] or [
            each for each in named if each.start <= offset < each.start + each.size
        ]
        if around:
            return max(comparable(each.name, each.binding == _LOCAL) for each in around)
        if kind not in _RELATIVE:
            text = self._content(symbol.section, offset, min(size, offset + _LONGEST_TEXT))
            return repr(text.partition(b"\0")[0])
        starts = self.starts[symbol.section]
        end = min(size, offset + 8, *starts[bisect.bisect_right(starts, offset) :][:1])
        return repr(self._content(symbol.section, offset, max(offset, end)).rstrip(b"\0"))

    def definition(self, symbol: _Symbol) -> Definition:
        end = symbol.start + symbol.size
        return Definition(
            self._content(symbol.section, symbol.start, end),
            tuple(
                (offset - symbol.start, self._target(kind, number, addend))
                for offset, kind, number, addend in self.relocations.get(symbol.section, [])
                if symbol.start <= offset < end
            ),
            symbol.binding == _GLOBAL,
        )


def read(path: Path) -> Definitions:
    """Return what an x86-64 ELF object defines."""
    data = path.read_bytes()
    if data[:5] != b"\x7fELF\x02" or data[18:20] != b"\x3e\0":
        raise Error(
            f"{path.name} is not for x86-64 Linux. Check the batches without a cross config."
        )
    parsed = _Object(data)
    definitions: Definitions = defaultdict(list)
    for symbol in (each for symbols in parsed.named.values() for each in symbols):
        name = comparable(symbol.name, symbol.binding == _LOCAL)
        definitions[name].append((symbol.name, parsed.definition(symbol)))
    return definitions
