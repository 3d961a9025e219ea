"""The disk cache that all checkouts share, and its size limit.

Bazel trims a cache only after five idle minutes, so builds back to back would fill the disk.
"""

from __future__ import annotations

import contextlib
import math
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import wheel_workspaces
from rules_torch.pins.fetch import files, store

DEFAULT_GB = 30
_CHECK_EVERY_SECONDS = 600
_WEEK_SECONDS = 7 * 24 * 3600


def path() -> Path:
    """The cache's folder."""
    return store.home() / "disk-cache"


def folders() -> list[Path]:
    """Those that are trimmed together: Bazel's two, and the one that `wheel` fills."""
    return [path() / name for name in ("ac", "cas", "calls")]


def limit() -> int:
    """The cache's limit in bytes."""
    setting = os.environ.get("RULES_TORCH_CACHE_GB") or str(DEFAULT_GB)
    with contextlib.suppress(ValueError):
        if 0 < float(setting) < math.inf:
            return int(float(setting) * 1e9)
    raise Error(
        f"RULES_TORCH_CACHE_GB is {setting!r}. Set it to a positive number of gigabytes, "
        "or pass --disk_cache= to turn the cache off."
    )


def trim_if_due() -> None:
    """Trim the cache and idle workspaces, unless that was just done for the same limit."""
    size, stamp = limit(), store.home() / "disk-cache.trimmed"
    with contextlib.suppress(OSError):
        age = time.time() - stamp.stat().st_mtime
        if 0 <= age < _CHECK_EVERY_SECONDS and stamp.read_text() == str(size):
            return
    if freed := trim(folders(), size):
        print(f"Trimmed {freed / 1e9:.1f} GB from {path()}", file=sys.stderr)
    with contextlib.suppress(OSError, Error):  # Another command may be removing them.
        wheel_workspaces.remove_idle(_WEEK_SECONDS)
    with contextlib.suppress(OSError):  # On a full disk, the next start simply checks again.
        stamp.write_text(str(size))


def trim(parts: Sequence[Path], size: int) -> int:
    """Delete the least recently used files until `size` bytes are left. Return the bytes freed."""
    entries = []
    for folder in filter(Path.is_dir, parts):
        for _, entry in files.walk(folder):
            with contextlib.suppress(FileNotFoundError):  # Another build may be trimming too.
                if entry.is_file():
                    status = entry.stat()
                    used = max(status.st_mtime, status.st_atime)
                    entries.append((used, status.st_size, entry.path))
    excess, freed = sum(length for _, length, _ in entries) - size, 0
    for _, length, file in sorted(entries):
        if freed >= excess:
            break
        Path(file).unlink(missing_ok=True)
        freed += length
    return freed
