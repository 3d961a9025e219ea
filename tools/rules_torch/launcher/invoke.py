"""Calls Bazel from a command, with the flags that the user gave."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rules_torch import redact
from rules_torch.errors import Error
from rules_torch.launcher import ROOT, path_flags, scratch


def workspace() -> Path:
    return Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ROOT))


def copy_workspace(destination: Path) -> Path:
    """Copy the workspace as it is on disk, without git's, Bazel's and environments' folders."""

    def ignored(folder: str, names: list[str]) -> list[str]:
        links = [n for n in names if n.startswith("bazel-") and Path(folder, n).is_symlink()]
        return [".git", *links, *(n for n in names if Path(folder, n, "pyvenv.cfg").exists())]

    return Path(shutil.copytree(workspace(), destination, symlinks=True, ignore=ignored))


def working_directory() -> Path:
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", Path.cwd()))


def user_flags(words: Sequence[str]) -> list[str]:
    """Bazel flags that the user typed, fit for a Bazel that runs in any folder."""
    return path_flags.with_absolute_paths(words, working_directory())


def run_flags() -> list[str]:
    """The flags of the `tools/bazel run` that started this command, which Bazel keeps from it."""
    arguments: list[str] = json.loads(os.environ.get("RULES_TORCH_BAZEL_ARGUMENTS", "[]"))
    if "run" not in arguments:
        return []
    words = arguments[arguments.index("run") + 1 :]
    words = user_flags(words[: words.index("--")] if "--" in words else words)
    return [
        word
        for previous, word in zip(["", *words], words)
        if word.startswith("-") or previous in ("--config", "-c", "--compilation_mode", "--jobs")
    ]


def command(*arguments: str | Path, root: Path = ROOT) -> list[str]:
    """Bazel's command line. The script's own first line might choose another Python."""
    python = os.environ.get("RULES_TORCH_HOST_PYTHON") or sys.executable
    return [python, *map(str, (root / "tools" / "bazel", *arguments))]


def bazel(*arguments: str, **options: Any) -> int:
    """Run Bazel with its messages shown. `options` are `subprocess.run`'s."""
    options.setdefault("cwd", workspace())
    return subprocess.run(command(*arguments), check=False, **options).returncode


def file_names(arguments: Sequence[str]) -> list[str]:
    """Analyse a build, and return the names of the files that it would give."""
    targets = " + ".join(f'"{word}"' for word in arguments if word.startswith(("//", "@")))
    rest = [word for word in arguments if not word.startswith(("//", "@", "--output_groups"))]
    query = command("cquery", f"config({targets}, target)", "--output=files", *rest)
    result = subprocess.run(query, cwd=workspace(), stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        raise Error(f"`bazel build {redact.command(arguments)}` fails: see above")
    return [Path(line).name for line in result.stdout.splitlines()]


def build(arguments: Sequence[str], startup: Sequence[str] = (), **options: Any) -> list[Path]:
    """Build, and return the files that were asked for. The next build may overwrite them."""
    options.setdefault("stdout", 2)  # What actions print is no part of the command's result.
    with scratch.folder() as folder:
        log = folder / "events.json"
        if bazel(*startup, "build", f"--build_event_json_file={log}", *arguments, **options):
            raise Error(f"`bazel build {redact.command(arguments)}` failed: see its messages above")
        events = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    root = next(e["workspaceInfo"]["localExecRoot"] for e in events if "workspaceInfo" in e)
    files = (file for event in events for file in event.get("namedSetOfFiles", {}).get("files", ()))
    return sorted({Path(root, *f["pathPrefix"], f["name"]) for f in files if "pathPrefix" in f})
