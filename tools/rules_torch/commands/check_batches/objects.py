"""Gives each function and variable of an object, in a form that does not depend on its place."""

import bisect
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from rules_torch.errors import Error
from rules_torch.formats import elf_object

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


def comparable(name: str, is_local: bool) -> str:
    """Return a symbol's name without what depends on the batch. Compilers number local symbols."""
    plain = _MODULE_ID.sub("", name)
    if is_local or plain != name:
        return re.sub(r"\d+", "", plain)
    return _COUNTED.sub(r"\1\2", name)


class _Object(elf_object.Object):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.named: dict[int, list[elf_object.Symbol]] = defaultdict(list)
        for symbol in self.symbols:
            if symbol.kind in _KINDS and 0 < symbol.section < len(self.sections):
                self.named[symbol.section].append(symbol)
        self.references = {
            section: sorted(rows) for section, rows in self.relocations() if section in self.named
        }
        # A number with no name ends where the next constant that is referred to starts.
        starts = defaultdict(set)
        for _, kind, number, addend in (row for rows in self.references.values() for row in rows):
            starts[self.symbols[number].section].add(self._offset(kind, number, addend))
        self.starts = {section: sorted(offsets) for section, offsets in starts.items()}

    def _offset(self, kind: int, number: int, addend: int) -> int:
        return self.symbols[number].start + addend + 4 * (kind in _RELATIVE)

    def _target(self, kind: int, number: int, addend: int) -> str:
        symbol = self.symbols[number]
        if symbol.kind != _SECTION_SYMBOL and not symbol.name.startswith(".L"):
            return comparable(symbol.name, symbol.binding == _LOCAL)
        offset, size = self._offset(kind, number, addend), self.sections[symbol.section].size
        named = self.named.get(symbol.section, [])
        # An instruction may name the end of a variable, or a place a few bytes before it.
        around = [each for each in named if each.size == size] or [
            each for each in named if each.start <= offset < each.start + each.size
        ]
        if around:
            return max(comparable(each.name, each.binding == _LOCAL) for each in around)
        if kind not in _RELATIVE:
            text = self.content(symbol.section, offset, min(size, offset + _LONGEST_TEXT))
            return repr(text.partition(b"\0")[0])
        starts = self.starts[symbol.section]
        end = min(size, offset + 8, *starts[bisect.bisect_right(starts, offset) :][:1])
        return repr(self.content(symbol.section, offset, max(offset, end)).rstrip(b"\0"))

    def definition(self, symbol: elf_object.Symbol) -> Definition:
        end = symbol.start + symbol.size
        return Definition(
            self.content(symbol.section, symbol.start, end),
            tuple(
                (offset - symbol.start, self._target(kind, number, addend))
                for offset, kind, number, addend in self.references.get(symbol.section, [])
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
