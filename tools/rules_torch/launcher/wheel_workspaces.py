"""Removes the workspaces that `wheel` keeps in the store. Their results are in the disk cache."""

from __future__ import annotations

import time

from rules_torch.pins.fetch import store

PART = "projects"


def remove_idle(seconds: float) -> None:
    """Remove those that no command has taken for that long.

    A Bazel server ends by itself when its folder goes.
    """
    for folder in sorted((store.home() / PART).glob("*")):
        if not store.is_locked(folder) and store.last_use(folder) <= time.time() - seconds:
            store.remove(folder)
