"""Writes a wheel."""

from __future__ import annotations

from typing import BinaryIO

from rules_torch.package import entries, metadata
from rules_torch.package.description import Description
from rules_torch.package.entries import Entry
from rules_torch.package.zipwriter import ZipWriter


def write(description: Description, tree: list[Entry], output: BinaryIO) -> None:
    folder = metadata.folder(description.metadata) + "/"
    files = entries.merge([*tree, *metadata.files(description)])
    writer = ZipWriter(output)
    # The metadata comes last, where installers fetch it by range.
    writer.add(sorted(files, key=lambda entry: entry.path.startswith(folder)))
    rows = [(each.path, each.sha256, each.size) for each in writer.written]
    writer.add([metadata.record(description.metadata, rows)])
    writer.finish()
