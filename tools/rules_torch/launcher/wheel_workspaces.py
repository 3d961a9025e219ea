"""Removes the workspaces that `wheel` keeps in the store. Their results are in the disk cache."""

from __future__ import annotations

import time

from rules_torch.pins.fetch import files, store

PART = "projects"


def remove_idle(seconds: float) -> int:
    """Remove those that no command has taken for that long. Return the bytes freed.

    A Bazel server ends by itself when its folder goes.
    """
    freed = 0
    for folder in sorted((store.home() / PART).glob("*")):
        if not store.is_locked(folder) and store.last_use(folder) <= time.time() - seconds:
            freed += files.size(folder)
            store.remove(folder)
    return freed
