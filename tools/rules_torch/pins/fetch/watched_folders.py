"""Gets a repository past the deletion of a folder whose listing it watches.

Bazel 7 fails on such a repository from then on, instead of fetching it again. So each is recorded
here, and `tools/bazel` removes the marker file that holds Bazel's own record.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from rules_torch.pins.fetch import store


def record(repository: Path, folders: Sequence[Path]) -> None:
    """Note the folders that a repository watches."""
    marker = repository.with_name(f"@{repository.name}.marker")
    name = hashlib.sha256(bytes(marker)).hexdigest()[:32]
    with store.staging(f"listing-{name}") as staged:
        (staged / name).write_text(json.dumps([str(marker), *map(str, folders)]), encoding="utf-8")
        store.publish(staged / name, store.home() / "listings" / name)


def forget_broken() -> None:
    """Make Bazel fetch again each repository that has lost a watched folder."""
    for file in (store.home() / "listings").glob("*"):
        with contextlib.suppress(FileNotFoundError):  # Another start may be doing the same.
            marker, *folders = json.loads(file.read_bytes())
            if not all(map(os.path.isdir, folders)):
                Path(marker).unlink(missing_ok=True)
                file.unlink()
