"""Run a command on the pinned Python without Bazel, which a broken lock would stop."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from rules_torch.bootstrap import ROOT, environment
from rules_torch.errors import Error


def names() -> list[str]:
    """The modules of the package that can be run."""
    package = ROOT / "tools" / "rules_torch"
    modules = [path for path in package.glob("*.py") if "__main__" in path.read_text()]
    return sorted(path.stem for path in modules + [p.parent for p in package.glob("*/__main__.py")])


def main() -> None:
    """Replace this process by the command."""
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(f"usage: tools/command NAME [ARGUMENTS]\n\ncommands: {', '.join(names())}")
        return
    name, *arguments = sys.argv[1:]
    if name not in names():
        raise Error(f"there is no command {name!r}. The commands are: {', '.join(names())}.")
    python = environment.python("python-tools", ["pypi-tools"], [ROOT / "tools"])
    variables = {
        "RULES_TORCH_HOST_PYTHON": sys.executable,
        **environment.variables(),
        "BUILD_WORKSPACE_DIRECTORY": str(workspace(Path.cwd())),
        "BUILD_WORKING_DIRECTORY": str(Path.cwd()),
    }
    os.execve(python, [str(python), "-P", "-m", f"rules_torch.{name}", *arguments], variables)


def workspace(folder: Path) -> Path:
    """The workspace that Bazel would use from `folder`, or this checkout outside any."""
    for candidate in (folder, *folder.parents):
        markers = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
        if any((candidate / name).is_file() for name in markers):
            return candidate
    return ROOT
