"""Time two wheels in short turns, so that a change in the machine's speed hits both."""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import methodcaller
from pathlib import Path
from typing import IO, Any

from rules_torch.commands.compare import environment
from rules_torch.commands.compare.report import Timing
from rules_torch.errors import Error

PROBE = environment.PROBES / "speed.py"
TURNS = 8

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
def _started(python: Path) -> Iterator[_Probe]:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            [python, "-I", PROBE],
            env=environment.variables(),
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
    ours: Path, reference: Path, rounds: int
) -> tuple[tuple[float, float], dict[str, Pair]]:
    """Return the two Pythons' best import times, and the middle pair of turns of each workload."""
    imports: list[tuple[float, float]] = []
    pairs: defaultdict[str, list[Pair]] = defaultdict(list)
    # A process keeps its luck with memory addresses, so each round has new ones.
    for round_ in range(rounds):
        with ExitStack() as stack:
            mine, theirs = _both(round_, stack.enter_context, (_started(ours), _started(reference)))
            imports.append((mine.import_seconds, theirs.import_seconds))
            for name in mine.results:
                time = methodcaller("time", name)
                pairs[name] += [_both(turn, time, (mine, theirs)) for turn in range(TURNS)]
    best = (min(pair[0] for pair in imports), min(pair[1] for pair in imports))
    return best, {name: middle(each) for name, each in pairs.items()}
