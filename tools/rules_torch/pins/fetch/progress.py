"""Says how a long download or unpacking is going, whichever program does the writing."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rules_torch.pins.fetch import files

EVERY_SECONDS = 5.0


@contextmanager
def filling(folder: Path, activity: str, total: int = 0) -> Iterator[None]:
    """Print the folder's size now and then. Work that ends soon prints nothing."""
    done = threading.Event()

    def report() -> None:
        while not done.wait(EVERY_SECONDS):
            written = min(files.size(folder), total or sys.maxsize)
            scale, unit = (1e3, "kB") if 0 < total < 1e6 else (1e6, "MB")
            of = f" of {total / scale:.0f}" if total else ""
            sys.stderr.write(f"  {activity}: {written / scale:.0f}{of} {unit}\n")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
