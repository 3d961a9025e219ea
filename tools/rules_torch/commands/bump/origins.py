"""Downloads from every place that a lock names, whatever the store has."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from rules_torch.pins.fetch import debian, transfer
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.lock import Bundle, Origin, Package
from rules_torch.pins.resolve import source


def _origin_agrees(bundle: Bundle, origin: Origin) -> bool:
    return source.hash_of(bundle, origin) == (origin.content or bundle.sha256)


def _snapshot_agrees(file: Package | Origin) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        transfer.copy(debian.snapshot_url(file.sha1), Path(folder, "file"), file.size)
        return file_hash(Path(folder, "file")) == file.sha256


def _trials(bundle: Bundle) -> Iterator[tuple[str, Callable[[], bool]]]:
    for origin in bundle.origins:
        yield f"{origin.type} origin", partial(_origin_agrees, bundle, origin)
    files: list[Package | Origin] = [*bundle.packages, *bundle.origins]
    for file in files:
        if file.sha1:
            yield f"snapshot of {file.file}", partial(_snapshot_agrees, file)


def verify(bundles: Sequence[Bundle]) -> int:
    """Print a line for each place, and return the exit status."""
    failed = False
    for bundle in bundles:
        for place, agrees in _trials(bundle):
            try:
                result = "ok" if agrees() else "its files differ from the lock"
            except transfer.UnavailableError as error:
                result = str(error)
            failed |= result != "ok"
            print(f"{bundle.name}, {place}: {result}")
    return int(failed)
