"""Write a workspace that uses the installed rules. No existing file is changed."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import workspace

_IF_ABSENT = {
    ".gitignore": "/bazel-*\n/user.bazelrc\n",
    "BUILD.bazel": "# Your own targets. The rules are in @rules_torch//bazel:defs.bzl.\n",
}

_NEXT = """\
Try it:
  rules-torch bazel build @rules_torch//examples/canary:wheel    # a small package
  rules-torch bazel build @rules_torch//:wheel --config=cu121    # PyTorch, in hours"""


def write(folder: Path) -> list[str]:
    """Return the names of the new files."""
    if workspace.uses_installed_rules(folder) and (folder / "MODULE.bazel").is_file():
        wanted = workspace.FILES
    elif taken := [
        name
        for name in ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", ".bazelrc")
        if os.path.lexists(folder / name)
    ]:
        raise Error(
            f"{folder} has its own {taken[0]}. Use another folder, or add rules_torch to that "
            "workspace as docs/other-workspaces.md says."
        )
    else:
        wanted = workspace.FILES | _IF_ABSENT
    new = {name: text for name, text in wanted.items() if not os.path.lexists(folder / name)}
    if (folder / "BUILD").is_file():  # BUILD.bazel would hide it.
        new.pop("BUILD.bazel", None)
    try:
        workspace.write(folder, new)
    except OSError as error:
        for name in new:
            if (folder / name).is_file():
                (folder / name).unlink()
        raise Error(f"cannot write {error.filename}: {error.strerror}.") from None
    return sorted(new)


def main() -> None:
    parser = argparse.ArgumentParser(prog="rules-torch init", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")
    written = write(parser.parse_args().folder.absolute())
    print(f"Wrote {', '.join(written)}." if written else "This is a workspace already.")
    print(_NEXT)
