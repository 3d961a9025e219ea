"""Keep the caches within their limit, and tell nginx whether any worker is connected.

With no worker, BuildGrid would queue an action for ever and Bazel would wait without a word.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

from rules_torch.commands.cluster import database
from rules_torch.commands.cluster.state import State
from rules_torch.launcher import disk_cache

_TRIM_SECONDS = 60
_WATCH_SECONDS = 2
# Longer than the start of a replacement for a worker that died.
_GRACE_SECONDS = 10


def cache_folders(state: State) -> list[Path]:
    return [state.root / "web" / "cache", state.root / "grpc" / "cas"]


def marker(state: State) -> Path:
    """While this file is missing, nginx answers a request to execute with an error."""
    return state.root / "web" / "has-workers"


def _watch_workers(state: State) -> None:
    seen = time.monotonic()
    while True:
        if database.workers(state):
            seen = time.monotonic()
            marker(state).touch()
        elif marker(state).exists() and time.monotonic() - seen > _GRACE_SECONDS:
            marker(state).unlink()
            # A reload cuts the calls that wait. Bazel repeats them, and then gets the error.
            with contextlib.suppress(OSError):
                os.kill(int((state.root / "run" / "nginx.pid").read_text()), signal.SIGHUP)
        time.sleep(_WATCH_SECONDS)


def main() -> None:
    state, limit = State(Path(sys.argv[1])), int(sys.argv[2])
    watcher = threading.Thread(target=_watch_workers, args=[state], daemon=True)
    execution = sys.argv[3:] == ["--execution"]
    if execution:
        watcher.start()
    while watcher.is_alive() or not execution:
        disk_cache.trim(cache_folders(state), limit)
        time.sleep(_TRIM_SECONDS)


if __name__ == "__main__":
    main()
