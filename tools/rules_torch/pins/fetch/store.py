"""The per-machine store. An entry appears whole or not at all, and one process makes it."""

from __future__ import annotations

import errno
import fcntl
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rules_torch.errors import Error

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def home() -> Path:
    """The store's folder."""
    setting = os.environ.get("RULES_TORCH_HOME")
    if not setting:
        return Path.home() / ".cache" / "rules_torch"
    path = Path(setting).expanduser()
    if not path.is_absolute():
        raise Error(f"RULES_TORCH_HOME is {setting!r}. Set it to an absolute path.")
    return path


def create(path: Path, fill: Callable[[Path], None]) -> None:
    """Make the folder `path` by calling `fill` on an empty one, unless another process has."""
    if not path.is_dir():
        with staging(f"{path.parent.name}-{path.name}") as staged:
            if not path.is_dir():
                fill(staged)
                publish(staged, path)
    note_use(path)


def _use_record(path: Path) -> Path:
    # Not the entry's own time: Bazel watches that.
    return home() / "used" / f"{path.parent.name}-{path.name}"


def note_use(path: Path) -> None:
    """Keep an entry from being among the first that are trimmed."""
    with suppress(OSError):  # A store may be read-only.
        _use_record(path).parent.mkdir(exist_ok=True)
        _use_record(path).touch()


def last_use(path: Path) -> float:
    return (_use_record(path) if _use_record(path).exists() else path).lstat().st_mtime


def is_locked(path: Path) -> bool:
    """Whether a command holds an entry's lock."""
    try:
        with (home() / "locks" / f"{path.parent.name}-{path.name}").open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


def remove(path: Path) -> None:
    """Take an entry out of the store in one step, and then delete it."""
    with staging(f"{path.parent.name}-{path.name}") as staged:
        path.replace(staged / "removed")
        for folder, _, _ in os.walk(staged):  # Bazel makes the folders of its outputs read-only.
            os.chmod(folder, 0o700)
    _use_record(path).unlink(missing_ok=True)


def publish(staged: Path, path: Path) -> None:
    """Move a finished file or folder to its place in the store."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged.replace(path)


@contextmanager
def staging(name: str) -> Iterator[Path]:
    """Hold the lock `name` and yield an empty folder, whose parent is free for scratch files.

    The folder's path follows from `name`, so what a killed process left is removed by the next.
    """
    scratch = home() / "tmp" / name
    try:
        with locked(name):
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                (scratch / "staged").mkdir(parents=True)
                yield scratch / "staged"
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        fix = (
            "Free some space (`rules-torch store --trim`)"
            if error.errno in NO_SPACE
            else "Check its permissions"
        )
        raise Error(
            f"cannot write to the store {home()}: {error}. "
            f"{fix}, or set RULES_TORCH_HOME to another folder, and run the command again."
        ) from error


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Hold a machine-wide lock, which the kernel releases if the process dies."""
    path = home() / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process, which holds {path}", file=sys.stderr)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
