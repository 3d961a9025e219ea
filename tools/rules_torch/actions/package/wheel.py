"""Writes a wheel."""

from __future__ import annotations

from dataclasses import replace
from typing import BinaryIO

from rules_torch.actions.package import entries, metadata
from rules_torch.actions.package.description import Description
from rules_torch.actions.package.entries import Entry
from rules_torch.actions.package.zipwriter import ZipWriter


def write(description: Description, tree: list[Entry], output: BinaryIO) -> None:
    folder = metadata.folder(description.metadata) + "/"
    # Installers move the files below NAME-VERSION.data, such as scripts, to their own places.
    stem = folder.removesuffix(".dist-info/")
    tree = [replace(e, path=stem + e.path) if e.path.startswith(".data/") else e for e in tree]
    files = entries.merge([*tree, *metadata.files(description)])
    writer = ZipWriter(output)
    # The metadata comes last, where installers fetch it by range.
    writer.add(sorted(files, key=lambda entry: entry.path.startswith(folder)))
    rows = [(each.path, each.sha256, each.size) for each in writer.written]
    writer.add([metadata.record(description.metadata, rows)])
    writer.finish()
