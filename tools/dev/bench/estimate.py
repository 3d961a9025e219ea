"""Scales the time of a sample to the whole build, by each tool's own log of its jobs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from dev.bench.measure import Cost
from rules_torch.commands.report import schedule
from rules_torch.formats.execution_log import Spawn

_COMPILERS = {"Compile", "CudaAssemble", "CudaDevice", "CudaFrontEnd", "CudaHost", "CudaOptimize"}


@dataclass(frozen=True)
class Job:
    """Times are in seconds. `compiling` is the part that counts towards the floor.

    `weight` says for how many such jobs of the whole build it stands.
    """

    start: float
    end: float
    weight: float
    compiling: float = 0


def of_bazel(spawns: Iterable[Spawn], weigh: Callable[[Spawn], float]) -> list[Job]:
    """A spawn whose weight is 0 is a fixed cost."""
    return [
        Job(s.start, s.start + s.duration, weight, s.work * _is_compiling(s))
        for s in spawns
        if "/_objs/" in s.name and s.mnemonic != "CudaPlan" and (weight := weigh(s))
    ]


def _is_compiling(spawn: Spawn) -> bool:
    return spawn.mnemonic in _COMPILERS and not spawn.cached


def of_ninja(lines: Iterable[str], weigh: Callable[[str], float]) -> list[Job]:
    """Read lines of a `.ninja_log`."""
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [
        Job(int(start) / 1000, int(end) / 1000, weigh(output))
        for start, end, _, output, _ in rows
        if output.endswith(".o")
    ]


def chain_of_bazel(spawns: Iterable[Spawn]) -> float:
    path = schedule.critical_path(schedule.graph(spawns, lambda spawn: spawn.duration))
    return sum(task.seconds for task in path)


def chain_of_ninja(lines: Iterable[str]) -> float:
    """An extension's compiles do not wait for each other."""
    return max((job.end - job.start for job in of_ninja(lines, lambda _: 1)), default=0)


def _busy(jobs: Sequence[Job]) -> float:
    """The time during which any job ran."""
    seconds, until = 0.0, float("-inf")
    for job in sorted(jobs, key=lambda job: job.start):
        seconds += max(0, job.end - max(job.start, until))
        until = max(until, job.end)
    return seconds


def scaled(cost: Cost, jobs: Sequence[Job], cores: int) -> Cost:
    """Add the estimates. A sample's cores idle at its end, so its wall time cannot be scaled."""
    fixed = max(0, cost.wall_seconds - _busy(jobs))
    return replace(
        cost,
        fixed_seconds=fixed,
        whole_seconds=fixed + sum((job.end - job.start) * job.weight for job in jobs) / cores,
        floor_seconds=sum(job.compiling * job.weight for job in jobs) / cores,
        sample_floor_seconds=sum(job.compiling for job in jobs) / cores,
    )


def unscaled(cost: Cost) -> Cost:
    """For a build that does no more in the whole than in the sample."""
    return replace(cost, whole_seconds=cost.wall_seconds, floor_seconds=cost.sample_floor_seconds)
