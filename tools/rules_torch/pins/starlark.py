"""Runs a file of the rules in Python, so that the rules and the commands share one answer.

Such a file loads nothing, and keeps to what Starlark and Python have in common, plus `struct`.
"""

import functools
from types import SimpleNamespace

from rules_torch.pins import lock

_FLAGS = lock.LOCKS.parents[1] / "bazel" / "flags"


@functools.cache
def load(name: str) -> SimpleNamespace:
    """The definitions of a file in bazel/flags."""
    path = _FLAGS / name
    names = {"struct": SimpleNamespace}
    exec(compile(path.read_bytes(), path, "exec"), names)
    return SimpleNamespace(**names)
