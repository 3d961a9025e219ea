"""Paths that Bazel's Java cannot read: those with letters outside ASCII."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import ROOT, workspace
from rules_torch.pins.fetch import store


def check_paths(folder: Path) -> None:
    """Refuse what would end in a Java stack trace."""
    moves = {
        store.home(): "Set RULES_TORCH_HOME to a folder",
        ROOT: "Move or install rules_torch to a folder",
        workspace.find(folder) or ROOT: "Move the workspace to a folder",
    }
    for path, fix in moves.items():
        if not str(path.resolve()).isascii():
            raise Error(f"Bazel cannot work in {path.resolve()}. {fix} whose path is plain ASCII.")


def output_root(arguments: Sequence[str]) -> list[str]:
    """The startup option that keeps Bazel's own files out of such a home."""
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~")
    if usual.isascii() or any(word.startswith("--output_user_root") for word in arguments):
        return []
    return [f"--output_user_root={store.home() / 'bazel'}"]
