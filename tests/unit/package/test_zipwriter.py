"""The zip writer, read back by Python's zipfile."""

import hashlib
import io
import random
import zipfile

from rules_torch.actions.package import zipwriter
from rules_torch.actions.package.entries import Entry


def entries():
    generator = random.Random(1)
    phrase = generator.randbytes(5000)
    sizes = (0, 1, (1 << 20) - 1, 1 << 20, (1 << 20) + 1, 3_000_000)
    files = [Entry(f"a/{size}", (phrase * 600)[:size]) for size in sizes]
    return [*files, Entry("bin/naïve", generator.randbytes(1_100_000), executable=True)]


def pack(file, files, workers):
    writer = zipwriter.ZipWriter(file, workers)
    writer.add(files)
    writer.finish()
    return writer.written


def test_any_core_count_gives_the_same_readable_bytes():
    results = [io.BytesIO() for _ in range(3)]
    for result, workers in zip(results, (1, 2, 7), strict=True):
        written = pack(result, entries(), workers)
    assert len({result.getvalue() for result in results}) == 1
    archive = zipfile.ZipFile(results[0])
    for entry, record in zip(entries(), written, strict=True):
        assert archive.read(entry.path) == entry.content
        assert archive.getinfo(entry.path).external_attr >> 16 & 0o777 == entry.mode
        assert record.sha256 == hashlib.sha256(entry.content).hexdigest()


def test_blocks_share_their_history():
    written = pack(io.BytesIO(), entries()[5:6], 2)
    one_block = pack(io.BytesIO(), entries()[3:4], 2)
    # Each block would otherwise repeat the 5,000 random bytes.
    assert written[0].packed < 3 * one_block[0].packed - 2 * 5000


def test_zip64_offsets_and_sizes(tmp_path, monkeypatch):
    monkeypatch.setattr(zipwriter, "_LARGE", 1 << 20)
    with (tmp_path / "a.zip").open("wb") as file:
        file.seek(5 << 30)  # A hole, which takes no disk.
        pack(file, entries(), 2)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.infolist()[0].header_offset == 5 << 30
        assert [archive.read(entry.path) for entry in entries()] == [e.content for e in entries()]
