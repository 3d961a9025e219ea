"""Shows Bazel's sandbox the inputs under /tmp, which it replaces with an empty folder."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from rules_torch.launcher import ROOT
from rules_torch.pins.fetch import store

_COMMANDS = ("build", "coverage", "run", "test")
_SOURCE = re.compile(
    r"(?:(?:--repo_env=)?RULES_TORCH_SOURCE_\w+|--override_(?:module|repository)=[^=]+)=(/.*)"
)


def with_mounts(arguments: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """Return Bazel's arguments, with mounts for the rules, store and source trees in /tmp."""
    own = list(itertools.takewhile(lambda word: word != "--", arguments))
    command = next((word for word in own if not word.startswith("-")), "")
    if command not in _COMMANDS:
        return list(arguments)
    settings = [*own, *(f"{name}={value}" for name, value in environ.items())]
    sources = [Path(match[1]) for match in map(_SOURCE.fullmatch, settings) if match]
    folders = {path.resolve() for path in [ROOT, store.home() / "trees", *sources] if path.is_dir()}
    hidden = sorted(path for path in folders if path.is_relative_to(Path("/tmp").resolve()))
    # A colon would separate the pair's two halves.
    mounts = [f"--sandbox_add_mount_pair={path}".replace(":", "\\:") for path in hidden]
    after = own.index(command) + 1
    return [*arguments[:after], *mounts, *arguments[after:]]
