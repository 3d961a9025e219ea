"""Loads this project's .bzl files as Python, to read their docstrings.

Stardoc needs rule sets that are not pinned here. The top level of a .bzl file is valid Python, and
all that it needs of Bazel is a record of what it declares.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

_IGNORED = ("aspect", "config", "repository_rule", "select", "transition")


@dataclass(frozen=True, eq=False)
class Declared:
    """A call of `rule`, `provider` or one of `attr`'s functions."""

    kind: str
    options: dict[str, Any]

    def __call__(self, **fields: Any) -> SimpleNamespace:
        return SimpleNamespace(**fields)


def _declare(kind: str, **options: Any) -> Declared:
    return Declared(kind, options)


class _Attr:
    def __getattr__(self, kind: str) -> Any:
        return partial(_declare, kind)


class Loader:
    """Evaluates each file of one workspace once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._loaded: dict[Path, dict[str, Any]] = {}

    def load(self, path: Path) -> dict[str, Any]:
        """Return a file's globals."""
        if path not in self._loaded:
            scope: dict[str, Any] = {name: partial(_declare, name) for name in ("provider", "rule")}
            scope |= {name: MagicMock() for name in _IGNORED}
            scope |= {"attr": _Attr(), "Label": str, "struct": SimpleNamespace}
            scope["load"] = partial(self._import, path, scope)
            exec(compile(path.read_text(encoding="utf-8"), path, "exec"), scope)
            self._loaded[path] = scope
        return self._loaded[path]

    def _import(
        self, path: Path, scope: dict[str, Any], label: str, *names: str, **renamed: str
    ) -> None:
        symbols = {name: name for name in names} | renamed
        if label.startswith("@"):
            scope |= {local: MagicMock() for local in symbols}
            return
        package, _, file = label.partition(":")
        loaded = self.load((self._root / package[2:] if package else path.parent) / file)
        scope |= {local: loaded[name] for local, name in symbols.items()}
