"""The build's folder. Projects write its path into their files, so it is the same everywhere."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from rules_torch.launcher import scratch

# Not the temporary folder: that differs between users, and is often in memory.
_HOME = Path("/var/tmp/rules-torch")
FIXED = _HOME / "build"


def _lock(wait: bool) -> int | None:
    """A descriptor that holds the lock. None if the folder is in use, or cannot be ours."""
    while True:
        try:
            with contextlib.suppress(FileExistsError):
                _HOME.mkdir(mode=0o700)
            descriptor = os.open(_HOME, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            return None
        with contextlib.ExitStack() as stack:
            stack.callback(os.close, descriptor)
            status = os.fstat(descriptor)
            is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
            if not is_private or os.fstatvfs(descriptor).f_flag & os.ST_NOEXEC:
                return None
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not wait:
                    return None
                print(f"Waiting for another build, which holds {_HOME}", file=sys.stderr)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            # The last holder removes the folder.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(status, _HOME.lstat()):
                    stack.pop_all()
                    return descriptor


@contextlib.contextmanager
def take(wait: bool) -> Iterator[Path]:
    """Yield an empty folder: the fixed one if it can be had, else a scratch folder."""
    descriptor = _lock(wait)
    if descriptor is None:
        with scratch.folder() as folder:
            yield folder
        return
    try:
        scratch.remove(FIXED)
        FIXED.mkdir()
        with scratch.removed_afterwards(FIXED, descriptor):
            yield FIXED
    finally:
        with contextlib.suppress(OSError):
            _HOME.rmdir()
        os.close(descriptor)


def link(place: Path, target: Path) -> None:
    """The first link of a name stays."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        place.symlink_to(target)


def link_library(place: Path, target: Path) -> None:
    """Also under the name that `-l` looks for, which wheels leave out."""
    link(place, target)
    link(place.with_name(re.sub(r"(?<=\.so)\.[\d.]+$", "", place.name)), target)
