"""The little of Protocol Buffers' wire format that reading an execution log takes.

The log's schema is published only inside Bazel's source, so there are no generated classes to use.
"""

from __future__ import annotations

from collections.abc import Iterator

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Message:
    """One decoded message. Fields are asked for by number; a missing one has its default."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, list[int]] = {}
        self._blobs: dict[int, list[bytes]] = {}
        position = 0
        while position < len(data):
            tag, position = _varint(data, position)
            field, kind = tag >> 3, tag & 7
            if kind == _VARINT:
                number, position = _varint(data, position)
                self._numbers.setdefault(field, []).append(number)
            elif kind == _LENGTH_DELIMITED:
                blob, position = _delimited(data, position)
                self._blobs.setdefault(field, []).append(blob)
            elif kind in _FIXED_SIZES:
                position += _FIXED_SIZES[kind]
            else:
                raise ValueError(f"unknown wire type {kind}")

    def has(self, field: int) -> bool:
        return field in self._blobs or field in self._numbers

    def number(self, field: int) -> int:
        return self._numbers.get(field, [0])[-1]

    def numbers(self, field: int) -> list[int]:
        """A repeated integer, packed or not."""
        found = list(self._numbers.get(field, []))
        for blob in self._blobs.get(field, []):
            position = 0
            while position < len(blob):
                number, position = _varint(blob, position)
                found.append(number)
        return found

    def text(self, field: int) -> str:
        return (self.texts(field) or [""])[-1]

    def texts(self, field: int) -> list[str]:
        return [blob.decode(errors="replace") for blob in self._blobs.get(field, [])]

    def message(self, field: int) -> Message:
        return Message(self._blobs.get(field, [b""])[-1])

    def messages(self, field: int) -> list[Message]:
        return [Message(blob) for blob in self._blobs.get(field, [])]


def stream(data: bytes) -> Iterator[Message]:
    """Decode messages that each follow their length."""
    position = 0
    while position < len(data):
        blob, position = _delimited(data, position)
        yield Message(blob)


def _delimited(data: bytes, position: int) -> tuple[bytes, int]:
    length, start = _varint(data, position)
    if start + length > len(data):
        raise EOFError("it ends inside a message")
    return data[start : start + length], start + length


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while position < len(data):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
    raise EOFError("it ends inside a number")
