"""Finds the source files of a user's tree that are not the pinned ones.

Only the pinned files' batches have been checked, so the others are compiled alone.
"""

from __future__ import annotations

import filecmp
import os
from pathlib import Path
from typing import NamedTuple

_BATCHED = (".C", ".CPP", ".c", ".c++", ".cc", ".cp", ".cpp", ".cu", ".cxx")


class Survey(NamedTuple):
    """Paths from the tree's top. `changed` holds as long as `folders` and `sources` stay."""

    folders: list[str]
    sources: list[str]
    changed: list[str]


def survey(laid_out: Path, pinned: Path) -> Survey:
    """Compare a repository, whose entries are links, with the pinned tree."""
    found = Survey([], [], [])
    for folder, folders, names in os.walk(laid_out, followlinks=True):
        # A link to a folder above would never end.
        here = Path(folder).resolve()
        folders[:] = sorted(
            name
            for name in folders
            if name != "__pycache__" and not here.is_relative_to((here / name).resolve())
        )
        found.folders.append(os.path.relpath(folder, laid_out))
        for name in sorted(name for name in names if name.endswith(_BATCHED)):
            path = os.path.relpath(os.path.join(folder, name), laid_out)
            found.sources.append(path)
            if not filecmp.cmpfiles(laid_out, pinned, [path], shallow=False)[0]:
                found.changed.append(path)
    return found
