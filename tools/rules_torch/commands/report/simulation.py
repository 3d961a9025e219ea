"""Predict the time of cold builds on more cores, from the logs of real ones."""

from __future__ import annotations

import dataclasses
import fnmatch
from collections.abc import Mapping, Sequence

from rules_torch.commands.report import schedule, summary
from rules_torch.errors import Error
from rules_torch.formats.execution_log import Spawn


def measured(spawns: Sequence[Spawn]) -> dict[str, float]:
    """The running time of each action that some log saw executed, by cache key."""
    times = {spawn.key: spawn.work for spawn in spawns if spawn.cached and spawn.work}
    return times | {spawn.key or spawn.name: spawn.work for spawn in spawns if not spawn.cached}


def repeated(tasks: Sequence[schedule.Task], repeats: Mapping[str, int]) -> list[schedule.Task]:
    """Run the actions that match a pattern several times, side by side, as a matrix would."""
    result: list[schedule.Task] = []
    copies: list[range] = []
    unused = set(repeats)
    for task in tasks:
        name = task.spawn.title if task.spawn else None
        patterns = [pattern for pattern in repeats if name and fnmatch.fnmatchcase(name, pattern)]
        unused.difference_update(patterns)
        count = repeats[patterns[0]] if patterns else 1
        needs = tuple(copy for need in task.needs for copy in copies[need])
        copies.append(range(len(result), len(result) + count))
        result += [dataclasses.replace(task, needs=needs)] * count
    if unused:
        raise Error(
            f"--repeat {min(unused)!r} matches no action. A pattern is matched against "
            "'MNEMONIC OUTPUT', as the critical path shows them."
        )
    return result


def describe(
    spawns: Sequence[Spawn],
    cores: Sequence[int],
    repeats: Mapping[str, int],
    scale: float,
    overhead: float,
    earlier: Sequence[Spawn] = (),
) -> list[str]:
    """`earlier` lends its times to the actions of `spawns` that came from a cache."""
    spawns = [spawn for spawn in spawns if not spawn.failed]
    times = measured([spawn for spawn in [*earlier, *spawns] if not spawn.failed])
    if not times:
        raise Error(
            "no action in these logs was executed. Give the log of a cold build, or with --times "
            "the logs of the builds that filled the cache."
        )
    tasks = schedule.graph(spawns, lambda s: times.get(s.key or s.name, 0) * scale + overhead)
    unknown = sum((t.spawn.key or t.spawn.name) not in times for t in tasks if t.spawn)
    tasks = repeated(tasks, repeats)
    work = sum(task.seconds for task in tasks)
    lines = [
        f"Simulated: {sum(bool(t.spawn) for t in tasks)} actions, {summary.duration(work)} of work"
    ]
    if unknown:
        lines.append(f"{unknown} actions came from a cache with no time on record, and count as 0")
    rows = [("Cores", "time", "cores busy")]
    for count in cores:
        time = schedule.simulate(tasks, count)
        rows.append((str(count), summary.duration(time), f"{work / (count * time or 1):.0%}"))
    return [*lines, "", *summary.table(rows), "", *summary.path_table(tasks)]
