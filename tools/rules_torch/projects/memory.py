"""How much memory a build may still take, on a machine or in a container."""

from __future__ import annotations

from pathlib import Path

import psutil

# A control group's limit, and the name of the memory in it that cannot be given back.
_GROUPS = {"memory.max": "anon", "memory/memory.limit_in_bytes": "total_rss"}


def available(groups: Path = Path("/sys/fs/cgroup")) -> int:
    """In bytes."""
    room = [psutil.virtual_memory().available]
    for name, held in _GROUPS.items():
        file = groups / name
        if file.is_file() and (limit := file.read_text().strip()).isdigit():
            lines = file.with_name("memory.stat").read_text().splitlines()
            room.append(int(limit) - int(dict(map(str.split, lines))[held]))
    return int(min(room))
