"""Discards what a build made while one of its source files was being saved.

Bazel hashes a source first, and compiles it later. Its guard keeps a result of other bytes out of
the disk and remote caches, and warns. But the result stays in the output tree under the earlier
hash, and counts as up to date once the earlier text is back. So we read the guard's warnings.
"""

from __future__ import annotations

import codecs
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from rules_torch.pins.fetch import store

_WARNING = re.compile(
    rb"concurrent_changes enabled: (.+?/execroot/[^/]+)/(.+?) was modified during execution"
)
_CLOCK_SLACK_SECONDS = 2


def flags(events: Path) -> dict[str, list[str]]:
    """The flags that turn the guard on, and write Bazel's messages to the file `events`."""
    return {
        "experimental_guard_against_concurrent_changes": ["true"],
        "build_event_text_file": [str(events)],
        "build_event_text_file_path_conversion": ["false"],  # It would upload logs.
    }


def discard_results(events: Path, start: float) -> list[str]:
    """If sources were saved during the build, remove the outputs that it wrote, and name them.

    The caches still have each of those outputs that is sound.
    """
    saved = set(_saved(events))
    for root in {root for root, _ in saved}:
        _remove_outputs(root, start, events.stat().st_mtime)
    return sorted(name for _, name in saved)


def _saved(events: Path) -> Iterator[tuple[Path, str]]:
    """The execution root and the path below it, of each source that the guard has named."""
    with contextlib.suppress(FileNotFoundError), events.open("rb") as lines:
        for line in lines:
            for match in _WARNING.findall(line):
                root, name = (codecs.decode(part, "unicode_escape") for part in match)
                # Nobody saves these. The guard also names a file that gets another hard link.
                ours = (Path(root, "bazel-out").resolve(), (store.home() / "trees").resolve())
                if not any(map(Path(root, name).resolve().is_relative_to, ours)):
                    yield Path(root), name


def _remove_outputs(root: Path, start: float, end: float) -> None:
    for folder, _, names in os.walk(root / "bazel-out"):
        for path in (Path(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                written = path.lstat().st_ctime
                if start - _CLOCK_SLACK_SECONDS <= written <= end + _CLOCK_SLACK_SECONDS:
                    os.chmod(folder, 0o755)  # Bazel makes the folders of its outputs read-only.
                    path.unlink()
