"""Changes made to a tree once, after unpacking. A lock names its step under "prepare"."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Step:
    """`revision` is part of the tree's key: raise it when `run` would give another result."""

    run: Callable[[Path], None]
    revision: int


STEPS: dict[str, Step] = {}
