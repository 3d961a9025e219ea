"""Measures commands together with the servers that they start."""

from __future__ import annotations

import contextlib
import ctypes
import os
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from rules_torch.errors import Error
from rules_torch.launcher import invoke

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.5

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    """The first three are measured on a sample. `estimate` adds the rest."""

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float
    fixed_seconds: float = 0
    whole_seconds: float = 0
    floor_seconds: float = 0
    sample_floor_seconds: float = 0
    # The steps that must run one after another, however many cores there are.
    chain_seconds: float = 0


def total(costs: Sequence[Cost]) -> Cost:
    """The cost of several builds, one after another."""
    return Cost(
        sum(cost.wall_seconds for cost in costs),
        sum(cost.cpu_seconds for cost in costs),
        max(cost.peak_mb for cost in costs),
        sum(cost.fixed_seconds for cost in costs),
        sum(cost.whole_seconds for cost in costs),
        sum(cost.floor_seconds for cost in costs),
        sum(cost.sample_floor_seconds for cost in costs),
        sum(cost.chain_seconds for cost in costs),
    )


def bazel(output_base: Path, *arguments: str) -> Command:
    """A command for the Bazel server that keeps its state in `output_base`."""
    return [*invoke.command(f"--output_base={output_base}", *arguments)]


def adopt_servers() -> None:
    """Become the parent of the daemons that commands leave, so that their work is counted."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise Error(f"cannot follow the builds' servers: {os.strerror(ctypes.get_errno())}")


def _cpu_seconds() -> float:
    own = os.times()
    seconds = own.children_user + own.children_system
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            times = process.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds


def _resident_mb() -> float:
    resident = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            resident += process.memory_info().rss
    return resident / 1e6


def _bury_servers(command: int) -> None:
    """Collect the adopted servers that have ended. `bazel shutdown` waits for that."""
    for process in psutil.Process().children():
        if process.pid != command:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, os.WNOHANG)


def _watch(process: subprocess.Popen[bytes]) -> Iterator[float]:
    """Yield the memory in use until the process ends."""
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    while waiter.is_alive():
        _bury_servers(process.pid)
        yield _resident_mb()
        waiter.join(_SAMPLE_SECONDS)


def run(commands: Iterable[Command], cwd: Path, env: Mapping[str, str], log: Path) -> Cost:
    """Run commands in turn, with their output appended to `log`."""
    samples: list[float] = []
    cpu, start = _cpu_seconds(), time.monotonic()
    with log.open("a") as output:
        for command in commands:
            with subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output) as child:
                samples += _watch(child)
            if child.returncode:
                ending = log.read_text(errors="replace")[-3000:]
                raise Error(f"`{' '.join(map(str, command))}` failed:\n{ending}")
    wall = time.monotonic() - start
    return Cost(wall, _cpu_seconds() - cpu, max([*samples, _resident_mb()]))
