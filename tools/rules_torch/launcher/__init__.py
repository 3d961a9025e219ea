"""Starts the pinned Bazel and Python. It runs on the host's Python, with no packages."""

import re
from pathlib import Path

# The rules: a checkout, or the copy of one inside an installed package.
ROOT = Path(__file__).resolve().parents[3]


def version() -> str:
    """The version of rules_torch, which MODULE.bazel holds."""
    module = (ROOT / "MODULE.bazel").read_text(encoding="utf-8")
    return str(re.findall(r'(?m)^    version = "(.*)"', module)[0])
