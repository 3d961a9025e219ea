"""Makes a finished tree read-only, and notices when one has been edited all the same."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

from rules_torch.pins.fetch import files, store
from rules_torch.pins.fetch.download import file_hash


def _record_of(tree_name: str) -> Path:
    return store.home() / "seals" / tree_name


def _entries(tree: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    # Modes do not stop root's Python from writing bytecode.
    for name, entry in files.walk(tree):
        if "__pycache__" not in name and not entry.is_dir(follow_symlinks=False):
            yield name, entry


def _stamp(entry: os.DirEntry[str]) -> list[int]:
    status = entry.stat(follow_symlinks=False)
    return [status.st_size, status.st_mtime_ns]


def _content(entry: os.DirEntry[str]) -> str:
    return os.readlink(entry) if entry.is_symlink() else file_hash(Path(entry))


def seal(staged: Path, tree_name: str) -> None:
    """Record a tree that is about to be published, and make its files read-only."""
    record = {name: [_stamp(entry), _content(entry)] for name, entry in _entries(staged)}
    for _, entry in files.walk(staged):
        if entry.is_file(follow_symlinks=False):
            os.chmod(entry, entry.stat().st_mode & 0o555)
    written = staged.with_name("seal")
    written.write_text(json.dumps(record), encoding="utf-8")
    store.publish(written, _record_of(tree_name))


def edits(tree: Path, thorough: bool = False) -> list[str] | None:
    """Return the files that were changed, added or removed, or None if the tree has no record.

    Unless `thorough`, a file whose size and time are as recorded is not read.
    """
    if not _record_of(tree.name).is_file():
        return None
    record = json.loads(_record_of(tree.name).read_bytes())
    changed = []
    for name, entry in _entries(tree):
        stamp, content = record.pop(name, (None, None))
        if (thorough or stamp != _stamp(entry)) and content != _content(entry):
            changed.append(name)
    return changed + list(record)
