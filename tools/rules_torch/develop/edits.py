"""Finds the files that are being worked on, so that they compile outside their batches."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_COMPILED = (".c", ".cc", ".cpp", ".cu", ".cxx")
_SKIPPED = ("bazel-", ".", "__pycache__")

# More than this is a change of branch, for which batches are quicker.
MOST = 24


def _newer(root: Path, since_ns: int) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(_SKIPPED)]
        for path in (os.path.join(folder, name) for name in names if name.endswith(_COMPILED)):
            # Unlike the modification time, this cannot be set back.
            if os.lstat(path).st_ctime_ns > since_ns:
                yield os.path.relpath(path, root)


def edited(roots: Iterable[Path], stamp: Path) -> list[str]:
    """Return the sources changed since `stamp`, which moves only when there are too many."""
    if stamp.exists():
        found = sorted(path for root in roots for path in _newer(root, stamp.stat().st_mtime_ns))
        if len(found) <= MOST:
            return found
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.touch()
    return []
