"""Writes a zip file on all cores, in bounded memory, with the same bytes on any number of them.

Files are cut into blocks of a fixed size. Each is deflated alone, primed with the end of the block
before it, and ends on a byte boundary, so the pieces join into one ordinary stream. `zipfile` takes
no data that is already compressed, which is why the records are written here.
"""

from __future__ import annotations

import hashlib
import os
import stat
import struct
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO

from rules_torch.actions.package.entries import Entry

_BLOCK = 1 << 20
_WINDOW = 1 << 15
# Within 3% of the size that the usual 6 gives machine code, in half of the time.
_LEVEL = 5
_MOST_WORKERS = 64
# A 32-bit field of this value says that the real one is in the ZIP64 extra field.
_FULL = 0xFFFFFFFF
# The local header precedes the data, so this leaves room for data that deflate makes longer.
_LARGE = 0xF0000000
_DEFLATED, _UTF8, _UNIX = 8, 1 << 11, 3 << 8
_TIME, _DATE = 0, 1 << 5 | 1  # 1980-01-01, the earliest that the format holds.


def cores() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


@dataclass
class Written:
    """An entry's record in the central directory, and its hash."""

    path: str
    mode: int
    size: int
    sha256: str = ""
    crc: int = 0
    packed: int = 0
    offset: int = 0


@dataclass(frozen=True)
class _Block:
    record: Written
    first: bool
    last: bool
    packed: Future[bytes]


class ZipWriter:
    def __init__(self, file: BinaryIO, workers: int | None = None) -> None:
        self._file = file
        self._workers = workers or cores()
        self.written: list[Written] = []

    def add(self, entries: Iterable[Entry]) -> None:
        pending: deque[_Block] = deque()
        with ThreadPoolExecutor(self._workers) as pool:
            for entry in entries:
                for block in _blocks(entry, pool):
                    pending.append(block)
                    if len(pending) > 2 * self._workers:
                        self._write(pending.popleft())
            for block in pending:
                self._write(block)

    def _write(self, block: _Block) -> None:
        record, data = block.record, block.packed.result()
        record.packed += len(data)
        if block.first:
            record.offset = self._file.tell()
            self.written.append(record)
            self._file.write(_local_header(record))
        self._file.write(data)
        if block.last and not block.first:
            self._file.seek(record.offset)
            self._file.write(_local_header(record))
            self._file.seek(0, os.SEEK_END)

    def finish(self) -> None:
        """Write the central directory."""
        start = self._file.tell()
        self._file.writelines(map(_central_header, self.written))
        end, count = self._file.tell(), len(self.written)
        size = end - start
        if count >= 0xFFFF or end >= _FULL:
            fields = (44, _UNIX | 45, 45, 0, 0, count, count, size, start)
            self._file.write(struct.pack("<4sQHHIIQQQQ", b"PK\6\6", *fields))
            self._file.write(struct.pack("<4sIQI", b"PK\6\7", 0, end, 1))
        count, size, start = min(count, 0xFFFF), min(size, _FULL), min(start, _FULL)
        self._file.write(struct.pack("<4sHHHHIIH", b"PK\5\6", 0, 0, count, count, size, start, 0))


def write(file: BinaryIO, entries: Iterable[Entry]) -> None:
    writer = ZipWriter(file)
    writer.add(entries)
    writer.finish()


def _blocks(entry: Entry, pool: ThreadPoolExecutor) -> Iterator[_Block]:
    record = Written(entry.path, entry.mode, entry.size())
    count = max(1, -(-record.size // _BLOCK))
    digest, window = hashlib.sha256(), b""
    with entry.open() as stream:
        for index in range(count):
            data, last = stream.read(_BLOCK), index == count - 1
            digest.update(data)
            record.crc = zlib.crc32(data, record.crc)
            if last:
                record.sha256 = digest.hexdigest()
            yield _Block(record, index == 0, last, pool.submit(_deflate, data, window, last))
            window = data[-_WINDOW:]


def _deflate(data: bytes, window: bytes, last: bool) -> bytes:
    compressor = zlib.compressobj(_LEVEL, zlib.DEFLATED, -zlib.MAX_WBITS, zdict=window)
    return compressor.compress(data) + compressor.flush(
        zlib.Z_FINISH if last else zlib.Z_SYNC_FLUSH
    )


def _shared_fields(record: Written, wide: list[int]) -> tuple[bytes, bytes, bytes]:
    """The fields that both headers have, the name, and the extra field that holds `wide`."""
    name = record.path.encode()
    extra = struct.pack(f"<HH{len(wide)}Q", 1, 8 * len(wide), *wide) if wide else b""
    sizes = (_FULL, _FULL) if record.size >= _LARGE else (record.packed, record.size)
    fields = (45 if wide else 20, _UTF8, _DEFLATED, _TIME, _DATE, record.crc, *sizes)
    return struct.pack("<HHHHHIIIHH", *fields, len(name), len(extra)), name, extra


def _wide_sizes(record: Written) -> list[int]:
    return [record.size, record.packed] if record.size >= _LARGE else []


def _local_header(record: Written) -> bytes:
    return b"PK\3\4" + b"".join(_shared_fields(record, _wide_sizes(record)))


def _central_header(record: Written) -> bytes:
    wide = _wide_sizes(record) + ([record.offset] if record.offset >= _FULL else [])
    fields, name, extra = _shared_fields(record, wide)
    attributes = (stat.S_IFREG | record.mode) << 16
    rest = struct.pack("<HHHII", 0, 0, 0, attributes, min(record.offset, _FULL))
    return b"PK\1\2" + struct.pack("<H", _UNIX | 45) + fields + rest + name + extra
