"""The rc lines of our flags and configs. Every kind of workspace gets them from here."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rules_torch.launcher import ROOT, workspace

NAME = "rules_torch.bazelrc"


def cuda_lines(configs: Iterable[str]) -> str:
    return "".join(f"common:{name} --@rules_torch//bazel/flags:cuda={name}\n" for name in configs)


def text(root: Path, more: Iterable[str] = ()) -> str:
    """The shipped file, with a config for each CUDA that the workspace's locks or `more` add."""
    shipped = (ROOT / "bazel" / NAME).read_text(encoding="utf-8")
    toolkits = (root / workspace.LOCKS).glob("cu*-toolkit.json")
    configs = sorted({*more, *(path.name.partition("-")[0] for path in toolkits)})
    return shipped + cuda_lines(name for name in configs if f"common:{name} " not in shipped)
