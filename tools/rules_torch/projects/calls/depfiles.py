"""The lists of files that compilers and linkers write for make."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rules_torch.projects.calls.options import values
from rules_torch.projects.calls.steps import Compile

_NAME = re.compile(r"(?:\\[ #]|\S)+")


def read(path: Path) -> list[str]:
    """The files of its first rule."""
    rule = os.fsdecode(path.read_bytes()).replace("\\\n", " ").partition("\n")[0]
    names = _NAME.findall(rule.partition(": ")[2])
    return [re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in names]


def _escaped(name: str) -> str:
    return re.sub(r"([ #])", r"\\\1", name).replace("$", "$$")


def write(step: Compile, files: Iterable[str]) -> None:
    """Write the list that a compile asks for, if it does."""
    if not values(step.options, "-MD", "-MMD"):
        return
    named = values(step.options, "-MF")
    path = step.call.cwd / named[-1] if named else step.output.with_suffix(".d")
    usual = _escaped(os.path.relpath(step.output, step.call.cwd))
    targets = " ".join(values(step.options, "-MT", "-MQ")) or usual
    path.write_bytes(os.fsencode(f"{targets}: {' '.join(map(_escaped, files))}\n"))
