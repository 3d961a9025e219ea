"""Finds single records in LLVM's bitcode. The format is at llvm.org/docs/BitCodeFormat.html."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHARACTER, _BLOB = range(6)
_MODULE_BLOCK, _IDENTIFICATION_BLOCK, _METADATA_BLOCK, _NAMES_BLOCK = 8, 13, 15, 23
_PRODUCER_RECORD, _NAMES_RECORD, _COMPILE_UNIT_RECORD = 1, 1, 20
_EMISSION_KIND_FIELD = 8
_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"


class Field(NamedTuple):
    """`start` counts bits from the start of the file. A blob's value is its size in bytes."""

    start: int
    value: int


class _Reader:
    def __init__(self, bitcode: bytes) -> None:
        self._bytes, self._at = bitcode, 32

    def _fixed(self, width: int) -> int:
        start, self._at = self._at, self._at + width
        word = int.from_bytes(self._bytes[start // 8 : (self._at + 7) // 8], "little")
        return word >> start % 8 & (1 << width) - 1

    def _variable(self, width: int) -> int:
        more, value, shift = 1 << width - 1, 0, 0
        while (chunk := self._fixed(width)) & more:
            value, shift = value | (chunk - more) << shift, shift + width - 1
        return value | chunk << shift

    def _align(self) -> None:
        self._at += -self._at % 32

    def _operand(self) -> tuple[int, int]:
        if self._fixed(1):
            return _LITERAL, self._variable(8)
        encoding = self._fixed(3)
        return encoding, self._variable(5) if encoding in (_FIXED, _VARIABLE) else 0

    def _field(self, encoding: int, number: int) -> Field:
        start = self._at
        if encoding == _LITERAL:
            return Field(start, number)
        if encoding == _CHARACTER:
            return Field(start, _CHARACTERS[self._fixed(6)])
        return Field(start, self._fixed(number) if encoding == _FIXED else self._variable(number))

    def _record(self, abbreviation: Sequence[tuple[int, int]]) -> list[Field]:
        fields, operands = [], iter(abbreviation)
        for encoding, number in operands:
            if encoding == _ARRAY:
                element = next(operands)
                fields += [self._field(*element) for _ in range(self._variable(6))]
            elif encoding == _BLOB:
                size = self._variable(6)
                self._align()
                fields.append(Field(self._at, size))
                self._at += 8 * size
                self._align()
            else:
                fields.append(self._field(encoding, number))
        return fields

    def records(self, path: Sequence[int], width: int = 2) -> Iterator[list[Field]]:
        """Yield the records of the blocks at `path`, each with its code as the first field."""
        known = [[(_VARIABLE, 6), (_ARRAY, 0), (_VARIABLE, 6)]]
        while (kind := self._fixed(width)) != _END_BLOCK:
            if kind == _ENTER_BLOCK:
                block, inner_width = self._variable(8), self._variable(4)
                self._align()
                words = self._fixed(32)
                if path and block == path[0]:
                    yield from self.records(path[1:], inner_width)
                else:
                    self._at += 32 * words
            elif kind == _DEFINE_ABBREVIATION:
                known.append([self._operand() for _ in range(self._variable(5))])
            else:
                record = self._record(known[kind - _UNABBREVIATED])
                if not path:
                    yield record
        self._align()


def _first(bitcode: bytes, path: Sequence[int], code: int) -> list[Field]:
    return next((r[1:] for r in _Reader(bitcode).records(path) if r[0].value == code), [])


def producer(bitcode: bytes) -> str:
    """Return what wrote the file, such as `LLVM7.0.1`."""
    return "".join(chr(f.value) for f in _first(bitcode, [_IDENTIFICATION_BLOCK], _PRODUCER_RECORD))


def emission_kind(bitcode: bytes) -> Field | None:
    """Return the field that says how much debug information to write, if the module has any."""
    unit = _first(bitcode, [_MODULE_BLOCK, _METADATA_BLOCK], _COMPILE_UNIT_RECORD)
    return unit[_EMISSION_KIND_FIELD] if unit else None


def renamed(bitcode: bytes, old: bytes, new: bytes) -> bytes:
    """Return the bitcode with `new` for `old` in its symbols' names. They must be equally long."""
    (names,) = _first(bitcode, [_NAMES_BLOCK], _NAMES_RECORD)
    start, end = names.start // 8, names.start // 8 + names.value
    return bitcode[:start] + bitcode[start:end].replace(old, new) + bitcode[end:]


def replaced(bitcode: bytes, field: Field, value: int) -> bytes:
    """Return the bitcode with another value in a field. Both must be below 32."""
    first, shift = divmod(field.start, 8)
    word = int.from_bytes(bitcode[first : first + 2], "little") ^ (field.value ^ value) << shift
    return bitcode[:first] + word.to_bytes(2, "little") + bitcode[first + 2 :]
