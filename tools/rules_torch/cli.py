"""`rules-torch NAME`: the table of commands. It runs on the host's Python, with no packages."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

from rules_torch import errors
from rules_torch.launcher import ROOT, environment, scratch, version, workspace


class Command(NamedTuple):
    """`module` is in `rules_torch.commands` unless it has a dot. `pinned`: needs that Python."""

    module: str
    summary: str
    pinned: bool = True


GROUPS = {
    "Build": {
        "wheel": Command("wheel", "build wheels of a Python project, for each torch and CUDA"),
        "run": Command("run", "run any command with the pinned compilers and the cache"),
        "init": Command("init", "write a workspace into this folder", False),
        "bazel": Command("rules_torch.launcher.bazel", "run the pinned Bazel", False),
        "develop": Command("develop", "install a package so that edits take effect in place"),
        "release": Command("release", "build every package of a manifest, with indexes"),
    },
    "Check": {
        "doctor": Command("doctor", "show what a build would use, and check this machine"),
        "audit": Command("audit", "check that a package is sound"),
        "repro": Command("repro", "build twice, and compare the bytes"),
        "check_batches": Command("check_batches", "compare batches with their files alone"),
        "compare": Command("compare", "compare a torch wheel with the official one"),
        "compare_tests": Command("compare_tests", "run PyTorch's tests on both wheels"),
        "compare_gpu": Command("compare_gpu", "train and test both wheels on a GPU"),
        "report": Command("report", "explain a build's time and cache misses"),
    },
    "Maintain": {
        "bump": Command("bump", "move or add pinned versions"),
        "fetch": Command("rules_torch.pins.fetch", "download what a lock pins, and build nothing"),
        "store": Command("store", "show, trim or verify the downloads and caches", False),
        "cluster": Command("cluster", "run a shared cache and remote workers"),
        "bazelrc": Command("bazelrc", "write our flags into a workspace that has its own Bazel"),
        "completion": Command("completion", "print the completion for bash, zsh or fish", False),
    },
    "In a checkout": {
        "bench": Command("dev.bench", "time builds against CMake's and setup.py's"),
        "plan_projects": Command("dev.plan_projects", "plan the builds of real projects"),
        "reference": Command("dev.reference", "write docs/reference"),
    },
}


def groups() -> dict[str, dict[str, Command]]:
    """The commands that this copy has."""
    has_dev = (ROOT / "tools" / "dev").is_dir()
    return {title: each for title, each in GROUPS.items() if has_dev or title != "In a checkout"}


def commands() -> dict[str, Command]:
    return {name: command for group in groups().values() for name, command in group.items()}


def help_page() -> str:
    lines = [
        "usage: rules-torch NAME [ARGUMENTS]",
        "",
        "Builds PyTorch and its CUDA extensions with pinned tools. `rules-torch NAME --help` says",
        "more, and `rules-torch --version` prints the version.",
    ]
    for title, group in groups().items():
        lines += ["", f"{title}:", *(f"  {name:<15}{each.summary}" for name, each in group.items())]
    return "\n".join(lines)


def run() -> int | None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help", "help", "--version"):
        print(f"rules-torch {version()}" if name == "--version" else help_page())
        return 0
    if name == "--complete":
        from rules_torch.commands import completion

        print(*completion.candidates(arguments, list(commands())), sep="\n")
        return 0
    command = commands().get(name.replace("-", "_"))
    if not command:
        known = ", ".join(sorted(commands()))
        raise errors.Error(f"there is no command {name!r}. The commands are: {known}.")
    scratch.sweep()
    module = command.module if "." in command.module else f"rules_torch.commands.{command.module}"
    if not command.pinned:
        del sys.argv[1]
        status: int | None = importlib.import_module(module).main()
        return status
    python = environment.python("python-tools", ["pypi-tools"], [ROOT / "tools"])
    variables = {
        "RULES_TORCH_HOST_PYTHON": sys.executable,
        **environment.variables(),
        "BUILD_WORKSPACE_DIRECTORY": str(workspace.find(Path.cwd()) or ROOT),
        "BUILD_WORKING_DIRECTORY": str(Path.cwd()),
    }
    os.execve(python, [str(python), "-P", "-m", module, *arguments], environment.marked(variables))


def main() -> None:
    errors.run(run)


if __name__ == "__main__":
    main()
