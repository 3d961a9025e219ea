"""Time two wheels in short turns, so that a change in the machine's speed hits both."""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import methodcaller
from pathlib import Path
from typing import IO, Any

from rules_torch.commands.compare import environment, report
from rules_torch.commands.compare.report import Timing
from rules_torch.errors import Error

PROBE = environment.PROBES / "speed.py"
TURNS = 8

# Our own install leaves up to 1.
_IDLE_LOAD = 1.5

Pair = tuple[Timing, Timing]


class _Probe:
    """A running `probes/speed.py`."""

    def __init__(self, python: Path, process: subprocess.Popen[str], log: IO[str]) -> None:
        self._python, self._process, self._log = python, process, log
        greeting = self._answer()
        self.import_seconds: float = greeting["import"]
        self.results: dict[str, float] = greeting["results"]

    def time(self, workload: str) -> Timing:
        # If the process is gone, the missing answer says so.
        with suppress(BrokenPipeError):
            print(workload, file=self._process.stdin, flush=True)
        return Timing(self._answer(), self.results[workload])

    def _answer(self) -> Any:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        status = self._process.wait()
        self._log.seek(0)
        raise Error(
            f"timing with {self._python} failed with status {status}:\n{self._log.read()[-4000:]}"
        )


@contextmanager
def _started(python: Path, gpu: bool) -> Iterator[_Probe]:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            [python, "-I", PROBE, "gpu" if gpu else "cpu"],
            env=environment.variables(gpu=gpu),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )
        try:
            yield _Probe(python, process, log)
        finally:
            process.kill()
            process.communicate()


def _both[A, B](turn: int, function: Callable[[A], B], sides: tuple[A, A]) -> tuple[B, B]:
    """Apply a function to both sides. On odd turns the second goes first."""
    if turn % 2:
        second = function(sides[1])
        return function(sides[0]), second
    return function(sides[0]), function(sides[1])


def middle(pairs: Sequence[Pair]) -> Pair:
    """The pair with the median ratio. Of two, the one that is worse for the first wheel."""
    return sorted(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)[len(pairs) // 2]


def measure(
    ours: Path, reference: Path, rounds: int, gpu: bool = False
) -> tuple[tuple[float, float], dict[str, Pair]]:
    """Return the two Pythons' best import times, and the middle pair of turns of each workload."""
    imports: list[tuple[float, float]] = []
    pairs: defaultdict[str, list[Pair]] = defaultdict(list)
    # A process keeps its luck with memory addresses, so each round has new ones.
    for round_ in range(rounds):
        with ExitStack() as stack:
            sides = (_started(ours, gpu), _started(reference, gpu))
            mine, theirs = _both(round_, stack.enter_context, sides)
            imports.append((mine.import_seconds, theirs.import_seconds))
            for name in mine.results:
                time = methodcaller("time", name)
                pairs[name] += [_both(turn, time, (mine, theirs)) for turn in range(TURNS)]
    best = (min(pair[0] for pair in imports), min(pair[1] for pair in imports))
    return best, {name: middle(each) for name, each in pairs.items()}


def judge(pythons: Sequence[Path], rounds: int, max_ratio: float, gpu: bool = False) -> int:
    """Print the times of both wheels, and return the number of findings."""
    device = "GPU" if gpu else "CPU"
    report.heading(f"{device} speed: the median of {rounds * TURNS} pairs of turns")
    if (load := os.getloadavg()[0]) > _IDLE_LOAD:
        print(f"warning: the load average is {load:.1f}. Times need an idle machine.", flush=True)
    imports, workloads = measure(pythons[0], pythons[1], rounds, gpu)
    report.table("s", {"import torch": imports})
    return report.speed(workloads, max_ratio)
