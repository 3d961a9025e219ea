"""The graph of a build's actions, its critical path, and its time on any number of cores."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rules_torch.formats.execution_log import FileSet, Spawn


@dataclass(frozen=True)
class Task:
    """`needs` holds indices of earlier tasks. A task with no spawn only joins others."""

    spawn: Spawn | None
    seconds: float
    needs: tuple[int, ...]


def graph(spawns: Iterable[Spawn], seconds: Callable[[Spawn], float]) -> list[Task]:
    """Link each spawn to those that made its inputs. Spawns with one cache key become one task.

    Sets of inputs stay shared, as joining tasks: thousands of compiles read the same headers.
    """
    tasks: list[Task] = []
    producers: dict[tuple[str, str], int] = {}
    by_content: dict[str, int] = {}
    joins: dict[FileSet, int | None] = {}
    by_key: dict[object, int] = {}

    def producer(file: tuple[str, str]) -> int | None:
        path, digest = file
        if file in producers or not digest or not path.startswith("bazel-out/"):
            return producers.get(file)
        # Bazel makes a link itself, so the log shows only its name and the target's content.
        return by_content.get(digest)

    def join(files: FileSet) -> int | None:
        if files not in joins:
            found = {*map(producer, files.files.items()), *map(join, files.children)}
            needs = sorted(index for index in found if index is not None)
            if len(needs) > 1:
                tasks.append(Task(None, 0, tuple(needs)))
                needs = [len(tasks) - 1]
            joins[files] = needs[0] if needs else None
        return joins[files]

    for spawn in spawns:
        key = spawn.key or spawn
        if key not in by_key:
            inputs = join(spawn.inputs)
            tasks.append(Task(spawn, seconds(spawn), () if inputs is None else (inputs,)))
            by_key[key] = len(tasks) - 1
        producers.update(dict.fromkeys(spawn.outputs.items(), by_key[key]))
        for digest in spawn.outputs.values():
            by_content.setdefault(digest, by_key[key])
    return tasks


def critical_path(tasks: Sequence[Task]) -> list[Task]:
    """The longest chain of tasks, which no number of cores shortens."""
    finish: list[float] = []
    for task in tasks:
        finish.append(task.seconds + max((finish[index] for index in task.needs), default=0))
    path = []
    candidates: Sequence[int] = range(len(tasks))
    while candidates:
        path.append(tasks[max(candidates, key=finish.__getitem__)])
        candidates = path[-1].needs
    return [task for task in reversed(path) if task.spawn]


def simulate(tasks: Sequence[Task], cores: int) -> float:
    """The seconds until all tasks are done, when a free core takes the one that waited longest.

    That is how Bazel schedules: it does not know which task lies on the critical path.
    """
    users: list[list[int]] = [[] for _ in tasks]
    for index, task in enumerate(tasks):
        for need in task.needs:
            users[need].append(index)
    missing = [len(task.needs) for task in tasks]
    ready = [(0.0, index) for index, task in enumerate(tasks) if not task.needs]
    ready_at, free_at, end = [0.0] * len(tasks), [0.0] * min(cores, len(tasks)), 0.0
    while ready:
        time, index = heapq.heappop(ready)
        if tasks[index].spawn:
            time = max(time, free_at[0]) + tasks[index].seconds
            heapq.heapreplace(free_at, time)
        end = max(end, time)
        for user in users[index]:
            missing[user] -= 1
            ready_at[user] = max(ready_at[user], time)
            if not missing[user]:
                heapq.heappush(ready, (ready_at[user], user))
    return end
