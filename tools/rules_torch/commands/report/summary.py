"""What a build took from caches, and where its time went."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from rules_torch.commands.report import schedule
from rules_torch.formats.execution_log import Spawn


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Align cells: the first column to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in cells
    ]


def hit_rate(spawns: Sequence[Spawn]) -> float:
    """The percentage of spawns that a cache had."""
    return 100 * sum(spawn.cached for spawn in spawns) / len(spawns) if spawns else 100.0


def describe(spawns: Sequence[Spawn], top: int) -> list[str]:
    if not spawns:
        return ["No action ran or was looked up: everything was up to date."]
    hits = sum(spawn.cached for spawn in spawns)
    elapsed = max(s.start + s.duration for s in spawns) - min(s.start for s in spawns)
    lines = [
        f"{len(spawns)} actions: {hits} from a cache ({100 * hits // len(spawns)}%), "
        f"{len(spawns) - hits} executed"
        + (f" in {duration(elapsed)}" if hits < len(spawns) else "")
    ]
    lines += table(Counter(spawn.runner for spawn in spawns).most_common())
    lines += [f"Failed: {spawn.title}" for spawn in spawns if spawn.failed]
    for title, key in (("kind", "mnemonic"), ("target", "label")):
        groups = defaultdict(list)
        for spawn in spawns:
            groups[getattr(spawn, key)].append(spawn)
        ranked = sorted(groups.items(), key=lambda item: -sum(s.duration for s in item[1]))
        header = (f"By {title}", "actions", "cached", "time", "waiting and transfers")
        lines += ["", *table([header, *(_row(*item) for item in ranked[:top])])]
    slowest = sorted(spawns, key=lambda spawn: -spawn.duration)[:top]
    lines += [
        "",
        *table([("Slowest", "time"), *((s.title, duration(s.duration)) for s in slowest)]),
    ]
    return [*lines, "", *path_table(schedule.graph(spawns, lambda spawn: spawn.duration))]


def path_table(tasks: Sequence[schedule.Task]) -> list[str]:
    """The critical path, step by step."""
    path = schedule.critical_path(tasks)
    steps = ((task.spawn.title, task.seconds) for task in path if task.spawn)
    total = duration(sum(task.seconds for task in path))
    return table([("Critical path", total), *((name, duration(time)) for name, time in steps)])


def _row(name: str, spawns: Sequence[Spawn]) -> Sequence[object]:
    time = sum(spawn.duration for spawn in spawns)
    work = sum(min(spawn.work, spawn.duration) for spawn in spawns if not spawn.cached)
    return name, len(spawns), sum(s.cached for s in spawns), duration(time), duration(time - work)
