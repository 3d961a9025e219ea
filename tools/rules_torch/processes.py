"""Stops a program on a signal, together with the processes that it started."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_PATIENCE_SECONDS = 20
# Tells a program that another of ours started it, and not a shell that may leave it running.
_PARENT = "RULES_TORCH_PARENT"
_PR_SET_PDEATHSIG = 1


class Stopped(KeyboardInterrupt):
    """SIGINT, SIGTERM or SIGHUP arrived."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Turn a signal into `Stopped`, which is raised once the child processes have ended."""
    stopping = False

    def stop(number: int, _: object) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            stop_descendants()
        elif number != signal.SIGINT:  # A closed terminal sends SIGHUP twice: go on cleaning up.
            return
        raise Stopped(number)

    numbers = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # nohup
    previous = {number: signal.signal(number, stop) for number in heeded}
    if os.environ.get(_PARENT) == str(os.getppid()):
        end_with_parent()
    os.environ[_PARENT] = str(os.getpid())
    try:
        yield
    finally:
        os.environ.pop(_PARENT, None)
        for number, handler in previous.items():
            signal.signal(number, handler)


def end_with_parent() -> None:
    """Have the kernel send SIGTERM to this process when its parent dies, even by SIGKILL."""
    with contextlib.suppress(ImportError):  # A host's Python may be built without it.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))


class _Process(NamedTuple):
    pid: int
    started: bytes  # Tells it from a later process with the same number.


def _parents() -> dict[_Process, int]:
    """Each live process of this session. Servers, such as Bazel's, have a session of their own."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            fields = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
            if fields and fields[0] != b"Z" and int(fields[3]) == os.getsid(0):
                found[_Process(int(pid), fields[19])] = int(fields[1])
    return found


def stop_descendants() -> None:
    parents, generation = _parents(), {os.getpid()}
    left: set[_Process] = set()
    while children := {each for each, parent in parents.items() if parent in generation} - left:
        left |= children
        generation = {each.pid for each in children}
    _send(left, signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (left := left & _parents().keys()) and time.monotonic() < deadline:
        time.sleep(0.05)
    _send(left, signal.SIGKILL)


def _send(processes: set[_Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process.pid, number)
