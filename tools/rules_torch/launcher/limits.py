"""The memory and cores that a build may take, within every control group that it runs in.

Slurm, systemd and Kubernetes set their limits on a parent of the process's own group.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

PROC = Path("/proc")

# For version 2 and version 1: a group's limit, and the memory in it that cannot be given back.
_MEMORY = {
    "memory.max": ("anon", "shmem"),
    "memory.high": ("anon", "shmem"),
    "memory.limit_in_bytes": ("total_rss", "total_shmem"),
}


def memory() -> int:
    """The bytes that can still be taken."""
    free = _table(PROC / "meminfo")["MemAvailable"] * 1024
    return max(0, min([free, *(limit - held for limit, held in _memory_limits())]))


def cores() -> int:
    """The number of compiles that can run at full speed."""
    usable = len(os.sched_getaffinity(0))
    return min(usable, core_limit() or usable)


def memory_limit() -> int | None:
    """The lowest limit of a group in bytes, if it is below the machine's memory."""
    total = _table(PROC / "meminfo")["MemTotal"] * 1024
    return min((limit for limit, _ in _memory_limits() if limit < total), default=None)


def core_limit() -> int | None:
    """The lowest quota of a group in whole cores, if it is below those that the process may use."""
    counts = []
    for group in _groups("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = [word for name in names for word in _read(group / name).split()]
        if len(words) == 2 and words[0].isdigit():
            counts.append(math.ceil(int(words[0]) / int(words[1])))
    return min((count for count in counts if count < len(os.sched_getaffinity(0))), default=None)


def _memory_limits() -> Iterator[tuple[int, int]]:
    for group in _groups("memory"):
        for name, kinds in _MEMORY.items():
            if (limit := _read(group / name).strip()).isdigit():
                used = _table(group / "memory.stat")
                yield int(limit), sum(used.get(kind, 0) for kind in kinds)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all its parents that can be seen."""
    rows = (line.split(":", 2) for line in _read(PROC / "self" / "cgroup").splitlines())
    own = {name: Path(path) for _, names, path in rows for name in names.split(",")}
    for line in _read(PROC / "self" / "mountinfo").splitlines():
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        name = "" if kind == "cgroup2" else controller  # Version 2 has one tree, with no name.
        if name in own and (kind == "cgroup2" or (kind == "cgroup" and controller in options)):
            root, mount = (Path(_unescaped(field)) for field in fields[3:5])
            inside = own[name].relative_to(root) if own[name].is_relative_to(root) else Path()
            yield from (mount / each for each in (inside, *inside.parents))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _table(file: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(?m)^(\w+):? +(\d+)", _read(file))}


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
