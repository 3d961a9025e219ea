"""A project's files, ready to be built: unpacked, patched, and with its name if they tell it."""

from __future__ import annotations

import ast
import configparser
import contextlib
import email
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from rules_torch.errors import Error
from rules_torch.formats.patches import Patched
from rules_torch.projects.copies import Copy
from rules_torch.sources.source import Source


def prepare(source: Source, patches: Sequence[Path], scratch: Path, output: Path) -> Path:
    """Return the project's folder. A folder of the user's is copied before it is patched."""
    # A build sees two folders up.
    place = scratch / "1" / "source"
    project = source.unpack(place)
    top = source.top(place).resolve()
    if patches and not source.pin:
        scratch.mkdir(parents=True)
        copy = Copy(project, scratch, output)
        copy.refresh(())
        top, project = copy.top, copy.project
    for patch in patches:
        _apply(patch, top, project)
    return project


def _apply(patch: Path, top: Path, project: Path) -> None:
    """Its paths start at the source's top, as git writes them, or else at the project."""
    patched = Patched(top)
    try:
        is_patch = patched.apply(patch)
    except Error:
        patched = Patched(project)
        is_patch = patched.apply(patch)
    if not is_patch:
        raise Error(f"{patch} is not a unified diff. Write it with `git diff`, in UTF-8.")
    for name, content in patched.files.items():
        path = patched.tree / name
        if not path.resolve().is_relative_to(top):
            raise Error(f"{patch} changes {name}, which links out of the source. Leave that out.")
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            mode = path.stat().st_mode if path.exists() else 0o644
            path.resolve().unlink(missing_ok=True)  # It may be read-only.
            path.write_bytes(content)
            path.chmod(mode)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _names(project: Path) -> Iterator[object]:
    yield email.message_from_string(_text(project / "PKG-INFO"))["Name"]
    with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError):
        yield tomllib.loads(_text(project / "pyproject.toml")).get("project", {}).get("name")
    with contextlib.suppress(configparser.Error):
        settings = configparser.RawConfigParser()
        settings.read_string(_text(project / "setup.cfg"))
        yield settings.get("metadata", "name")
    with contextlib.suppress(SyntaxError, ValueError):
        script = ast.parse(_text(project / "setup.py"))
        assigned = (each for each in script.body if isinstance(each, ast.Assign))
        values = {ast.unparse(each.targets[0]): each.value for each in assigned}
        for call in (each for each in ast.walk(script) if isinstance(each, ast.Call)):
            if ast.unparse(call.func) in ("setup", "setuptools.setup"):
                for value in (each.value for each in call.keywords if each.arg == "name"):
                    yield getattr(values.get(ast.unparse(value), value), "value", None)


def name_of(project: Path) -> str:
    """Empty if only its build can tell. No code of the project runs."""
    return next((canonicalize_name(n) for n in _names(project) if n and isinstance(n, str)), "")
