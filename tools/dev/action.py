"""Keeps the GitHub action within a runner's disk and a repository's cache. Host's Python only.

`prepare` and `finish` print the outputs of their steps.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import math
import os
import subprocess

from rules_torch import errors
from rules_torch.launcher import disk_cache
from rules_torch.pins.fetch import files

# A hosted runner promises 14 GB free. These take about 20 GB more.
UNUSED_TOOLKITS = ("/usr/local/lib/android", "/usr/share/dotnet", "/usr/local/.ghcup")
_HOSTED_CACHE_GB = 5


def share(cache_gb: str, jobs: int) -> int:
    """The bytes that one job of a matrix may save."""
    with contextlib.suppress(ValueError):
        if 0 <= float(cache_gb) < math.inf:
            return int(float(cache_gb) * 1e9 / jobs)
    raise errors.Error(f"cache-gb is {cache_gb!r}. Give a number of gigabytes, or 0 to save none.")


def content() -> str:
    """A hash of the names in the disk cache, or nothing if it is empty."""
    folders = [folder for folder in disk_cache.folders() if folder.is_dir()]
    names = [name for folder in folders for name, entry in files.walk(folder) if entry.is_file()]
    return hashlib.sha256("\n".join(names).encode()).hexdigest()[:32] if names else ""


def prepare(size: int, free_disk: bool) -> dict[str, object]:
    """Make room, and say where the disk cache is and how large it may grow."""
    limit = os.environ.get("RULES_TORCH_CACHE_GB", "")
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        limit = limit or f"{max(_HOSTED_CACHE_GB, size / 1e9):g}"
        if free_disk and (present := list(filter(os.path.isdir, UNUSED_TOOLKITS))):
            subprocess.run(["sudo", "rm", "-r", "-f", *present], check=True)
    return {"path": disk_cache.path(), "limit": limit, "cached": "true" if size else ""}


def finish(size: int) -> dict[str, object]:
    """Trim the disk cache, and name its content, so that an unchanged one is not saved again."""
    disk_cache.trim(disk_cache.folders(), size)
    return {"content": content()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["prepare", "finish"])
    parser.add_argument("--cache-gb", required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--free-disk", choices=["true", "false"], default="false")
    options = parser.parse_args()
    size = share(options.cache_gb, options.jobs)
    is_first = options.step == "prepare"
    for name, value in (
        prepare(size, options.free_disk == "true") if is_first else finish(size)
    ).items():
        print(f"{name}={value}")


if __name__ == "__main__":
    errors.run(main)
