"""A virtual environment of the pinned Python, a bundle of packages and this checkout."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import store

_REPLACED = "RULES_TORCH_REPLACED"


def python(interpreter: str, bundles: Sequence[str], folders: Sequence[Path] = ()) -> Path:
    """Return an interpreter that imports from `folders` and `bundles`, with no PYTHONPATH."""
    prefix = fetch.tree(lock.named(interpreter))
    paths = [*folders, *(fetch.tree(lock.named(name)) for name in bundles)]
    version = ".".join(lock.named(interpreter).version.split(".")[:2])
    key = hashlib.sha256(repr([prefix, paths]).encode()).hexdigest()[:32]

    def fill(staged: Path) -> None:
        site = staged / "lib" / f"python{version}" / "site-packages"
        site.mkdir(parents=True)
        lines = (f"import site; site.addsitedir({str(path)!r})\n" for path in paths)
        (site / "bundles.pth").write_text("".join(lines))
        (staged / "pyvenv.cfg").write_text(
            f"home = {prefix / 'bin'}\ninclude-system-site-packages = false\n"
        )
        (staged / "bin").mkdir()
        (staged / "bin" / "python").symlink_to(prefix / "bin" / f"python{version}")

    path = store.home() / "environments" / key
    store.create(path, fill)
    return path / "bin" / "python"


def variables() -> dict[str, str]:
    """This process's variables, less those that would point a pinned Python at the host's."""
    return {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}


def marked(changed: Mapping[str, str]) -> dict[str, str]:
    """Variables for a command, with a record of ours that they replace."""
    names = {*os.environ, *changed}
    before = {n: os.environ.get(n) for n in names if os.environ.get(n) != changed.get(n)}
    return {**changed, _REPLACED: json.dumps({**before, _REPLACED: None})}


def users() -> dict[str, str]:
    """The variables as the user has them, before `marked`."""
    merged = {**os.environ, **json.loads(os.environ.get(_REPLACED, "{}"))}
    return {name: value for name, value in merged.items() if value is not None}
