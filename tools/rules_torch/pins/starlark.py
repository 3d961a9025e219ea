"""Runs a file of the rules in Python, so that the rules and the commands share one answer.

Such a file loads nothing, and keeps to what Starlark and Python have in common, with `struct`
and `fail`.
"""

import functools
from types import SimpleNamespace
from typing import Any, NoReturn

from rules_torch.errors import Error
from rules_torch.pins import lock

_FLAGS = lock.LOCKS.parents[1] / "bazel" / "flags"


def _fail(message: str) -> NoReturn:
    raise Error(message)


@functools.cache
def load(name: str) -> SimpleNamespace:
    """The definitions of a file in bazel/flags."""
    path = _FLAGS / name
    names: dict[str, Any] = {"fail": _fail, "struct": SimpleNamespace}
    exec(compile(path.read_bytes(), path, "exec"), names)
    return SimpleNamespace(**names)
