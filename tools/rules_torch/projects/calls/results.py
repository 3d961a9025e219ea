"""Objects, and notes on what compiles have read, kept beside Bazel's results in the disk cache."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import tempfile
import zlib
from pathlib import Path
from typing import Any


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


class Results:
    """A cache: an entry that is missing or damaged is simply made again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key

    def get(self, key: str) -> tuple[Any, bytes] | None:
        """The facts and the content that were put there."""
        try:
            facts, _, content = gzip.decompress(self._path(key).read_bytes()).partition(b"\n")
            os.utime(self._path(key))  # The least recently used are trimmed first.
            return json.loads(facts), content
        except (OSError, EOFError, ValueError, zlib.error):
            return None

    def put(self, key: str, facts: object, content: bytes = b"") -> None:
        path = self._path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            # For its checksum, more than for the size.
            file.write(gzip.compress(json.dumps(facts).encode() + b"\n" + content, 1))
        os.replace(file.name, path)
