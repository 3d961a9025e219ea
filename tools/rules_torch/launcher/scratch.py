"""Scratch folders, which may hold copies of the user's files and never outlive their command.

Run as a program, this file waits for the command's end, and removes what SIGKILL left.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path


def _prefix() -> str:
    # A network file system does not show one host's lock on a folder to another host.
    return f"rules-torch-scratch-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"


@contextlib.contextmanager
def folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield an empty folder that only this user can read, and remove it afterwards.

    Args:
        parent: In place of the system's temporary folder, for files that are then moved.
    """
    sweep(parent)
    with contextlib.ExitStack() as stack:
        path = None
        while not (path and path.is_dir()):  # Another command may sweep it before it is locked.
            path = Path(tempfile.mkdtemp(prefix="." * bool(parent) + _prefix(), dir=parent))
            with contextlib.suppress(OSError):  # Where no lock works, nothing is swept either.
                stack.enter_context(_locked(path, fcntl.LOCK_SH))
        with removed_afterwards(path.resolve()):
            yield path.resolve()


@contextlib.contextmanager
def removed_afterwards(path: Path, *locks: int) -> Iterator[None]:
    """Also if this process is killed. The descriptors in `locks` stay open until it is gone."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, path],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=locks,
    ) as watcher:
        try:
            yield
        finally:
            remove(path)
            watcher.kill()


def sweep(parent: Path | None = None) -> None:
    """Remove this user's scratch folders whose command died together with its watcher."""
    with contextlib.suppress(OSError):
        for path in Path(parent or tempfile.gettempdir()).glob(f"*{_prefix()}*"):
            with contextlib.suppress(OSError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if path.lstat().st_uid == os.getuid():
                    remove(path)


@contextlib.contextmanager
def _locked(path: Path, kind: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    # Bazel makes the folders of its outputs read-only, and so may a project.
    for inner, _, _ in os.walk(path):
        with contextlib.suppress(OSError):
            os.chmod(inner, 0o700)
    shutil.rmtree(path, ignore_errors=True)


def _watch(path: Path) -> None:
    sys.stdin.read()  # The command never writes: this returns when it dies.
    for _ in range(10):  # Its children may go on writing for a moment.
        remove(path)
        time.sleep(0.5)


if __name__ == "__main__":
    _watch(Path(sys.argv[1]))
