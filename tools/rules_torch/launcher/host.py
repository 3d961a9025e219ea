"""What Bazel cannot work with on some machines."""

from __future__ import annotations

from pathlib import Path


def check_paths(folder: Path) -> None:
    pass
