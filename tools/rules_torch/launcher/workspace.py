"""Workspaces that take the rules from whichever `rules-torch` starts Bazel in them.

Their files name no path, so they can be committed and used on any machine.
"""

from __future__ import annotations

import re
from pathlib import Path

CONFIG = "installed"
LOCKS = "third_party/locks"

FILES = {
    "MODULE.bazel": f"""\
# `rules-torch bazel` supplies this module.
bazel_dep(name = "rules_torch")

pins = use_extension("@rules_torch//bazel:extensions.bzl", "pins")
pins.locks(folder = "{LOCKS}")
""",
    ".bazelrc": f"""\
# The rules, flags and configs of the installed rules-torch. Your own lines go below.
common --config={CONFIG}

try-import %workspace%/user.bazelrc
""",
    f"{LOCKS}/README": "`rules-torch bump` writes the versions that you pin yourself here.\n",
}


def find(folder: Path) -> Path | None:
    """The workspace that Bazel would use from `folder`."""
    markers = ("MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel")
    above = (folder, *folder.parents)
    return next((each for each in above if any((each / m).is_file() for m in markers)), None)


def uses_installed_rules(workspace: Path) -> bool:
    rc = workspace / ".bazelrc"
    pattern = rb"(?m)^[^#\n]*--config[= ]%s(?![\w-])" % CONFIG.encode()
    return rc.is_file() and bool(re.search(pattern, rc.read_bytes()))


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
