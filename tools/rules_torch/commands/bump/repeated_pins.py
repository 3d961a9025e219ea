"""The files that must repeat a pin, because they are read before any of our code runs."""

from __future__ import annotations

import re
from pathlib import Path

from rules_torch.launcher import configs
from rules_torch.pins.manifest import cuda
from rules_torch.pins.resolve.state import Files, State

_CONFIGS = re.compile(r"(?m)(^common:cu\d+ .*\n)+")


def updates(state: State, workspace: Path) -> Files:
    """The new text of `.bazelversion` and of the CUDA configs, where it differs."""
    if len(state.manifest.layers) > 1:  # Another workspace has its own Bazel and rc files.
        return {}
    found = {}
    path, bazel = workspace / ".bazelversion", state.manifest.wants.get("bazel")
    if bazel and path.is_file() and path.read_bytes().split()[:1] != [bazel.version.encode()]:
        found[path] = f"{bazel.version}\n".encode()
    path = workspace / "bazel" / configs.NAME
    if path.is_file():
        wanted = {cuda.config_of(name) for name in state.manifest.wants} - {""}
        lines = configs.cuda_lines(sorted(wanted))
        old = path.read_text(encoding="utf-8")
        if (new := _CONFIGS.sub(lines, old, count=1)) != old:
            found[path] = new.encode()
    return found
