"""The git repository that a project lies in, and a cheap copy of it that the build may change."""

from __future__ import annotations

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

_NOT_COPIED = ("hooks", "lfs", "objects", "worktrees")


@dataclass(frozen=True)
class Repository:
    top: Path
    tracked: frozenset[Path]


def _git(folder: Path, *arguments: str) -> list[str]:
    """The words of its answer. There are none outside a repository, or without git."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # Whoever owns it, the user has asked to run its code.
    command = ["git", "-c", "safe.directory=*", *arguments]
    try:
        result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return []
    return os.fsdecode(result.stdout).split("\0" if "-z" in arguments else "\n")[:-1]


def find(project: Path) -> Repository | None:
    """One that tracks no file of the project, such as that of a home folder, does not count."""
    for top in map(Path, _git(project, "rev-parse", "--show-toplevel")):
        tracked = frozenset(top / n for n in _git(top, "ls-files", "-z", "--recurse-submodules"))
        if top == project or any(path.is_relative_to(project) for path in tracked):
            return Repository(top, tracked)
    return None


def _copy_folder(source: Path, destination: Path) -> None:
    """Without its objects, which git reads where they are."""

    def ignored(folder: str, names: list[str]) -> list[str]:
        if "HEAD" not in names or "objects" not in names:
            return [name for name in names if Path(folder, name).is_socket()]
        info = destination / Path(folder).relative_to(source) / "objects" / "info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "alternates").write_bytes(os.fsencode(f"{folder}/objects\n"))
        return [name for name in names if name in _NOT_COPIED or Path(folder, name).is_socket()]

    shutil.copytree(source, destination, ignore=ignored, dirs_exist_ok=True)


def copy(folder: Path, destination: Path) -> None:
    """Give `destination` a `.git` of its own, if `folder` is a checkout, worktree or submodule."""
    found = _git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    if not found or Path(found[0]) != folder:
        return
    own, common = ((folder / name).resolve() for name in found[1:])
    _copy_folder(common, destination / ".git")
    for name in ("HEAD", "index"):
        if (own / name).is_file():
            shutil.copy2(own / name, destination / ".git" / name)
    for setting in ("core.worktree", "core.bare"):
        _git(destination.parent, "config", f"--file={destination}/.git/config", "--unset", setting)
