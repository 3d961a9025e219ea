"""Writes a zip for C++ users, and the zip of its debug symbols."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from rules_torch.actions.package import binaries, entries, sbom, stage, zipwriter
from rules_torch.actions.package.description import Description
from rules_torch.actions.package.entries import Entry
from rules_torch.errors import Error
from rules_torch.formats import elf


def write(description: Description, tree: list[Entry], output: BinaryIO) -> None:
    top, metadata = description.top, description.metadata
    extra = [
        Entry(f"{top}/build-version", f"{metadata.version}\n".encode()),
        Entry(f"{top}/build-hash", f"{metadata.commit}\n".encode()),
        Entry(f"{top}/share/{sbom.NAME}", sbom.document(description)),
        *(replace(e, path=f"{top}/share/licenses/{e.path}") for e in stage.licenses(description)),
    ]
    zipwriter.write(output, entries.merge([*tree, *extra]))


def write_debug_symbols(description: Description, scratch: Path, output: BinaryIO) -> None:
    """Lay the symbols out by build id, as gdb's `debug-file-directory` expects."""
    files = []
    for index, linked in enumerate(description.linked):
        build_id = elf.build_id(linked.source) if elf.is_elf(linked.source) else None
        if build_id is None:
            raise Error(f"{linked.label} has no ELF build id: link it with -Wl,--build-id")
        symbols = scratch / f"symbols-{index}"
        binaries.run(description, "objcopy", "--only-keep-debug", linked.source, symbols)
        path = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        files.append(Entry(path, symbols, origin=linked.label))
    zipwriter.write(output, entries.merge(files))
