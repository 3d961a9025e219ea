"""Folders that the user hands to a build, such as a dependency that it would else download."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

_PATH = re.compile(r"(?:^|(?<=[=:;\s]))/[^:;\s]+")
_OF_THE_SYSTEM = re.compile(
    r"/|/(bin|etc|lib\w*|opt/cuda[^/]*|usr)(/.*)?|/(home|opt|tmp|var(/tmp)?)"
)
# These say where programs and caches are, and nothing about the source.
_NOT_SOURCES = ("HOME", "PATH", "TMPDIR")


def folders(values: Iterable[tuple[str, str]]) -> dict[Path, str]:
    """The folders in some named values, each with what objects and messages call it."""
    found: dict[Path, str] = {}
    for name, value in sorted(values):
        texts = [value] if os.path.isdir(value) else _PATH.findall(value)
        for number, text in enumerate(texts if name not in _NOT_SOURCES else ()):
            real = os.path.realpath(text)
            if os.path.isabs(text) and os.path.isdir(real) and not _OF_THE_SYSTEM.fullmatch(real):
                for path in (text, real):
                    found.setdefault(Path(path), f"given/{name.lstrip('-')}/{number}/")
    return found
