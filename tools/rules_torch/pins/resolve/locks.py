"""Lock files as data: the part that follows from the manifest alone, and their text."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.manifest.model import Want

Lock = dict[str, Any]
_ORDER = [
    "format",
    "kind",
    "version",
    "license",
    "overlay",
    "prepare",
    "include",
    "exclude",
    "facts",
    "request",
]


def header(want: Want) -> Lock:
    """The fields of a lock that need no registry. A lock with other values is out of date."""
    recipe = want.recipe
    request: dict[str, Any]
    if want.requirements:
        request = {"requirements": list(want.requirements), "python": recipe.python}
    elif recipe.kind == "debian":
        request = {"packages": [*recipe.packages], "suite": recipe.suite, "drop": [*recipe.drop]}
    elif recipe.kind == "conda":
        request = {
            "packages": list(recipe.packages),
            "optional": list(recipe.optional),
            "dependencies": recipe.dependencies,
            "drop": list(recipe.drop),
            "glibc": recipe.glibc,
            "subdir": recipe.subdir,
        }
    elif recipe.kind == "pypi":
        file = "sdist" if recipe.sdist else f"{recipe.platform}, glibc {recipe.glibc}"
        request = {"project": recipe.project or want.name, "file": file, "python": recipe.python}
        request |= {"index": recipe.index, "url": recipe.url}
    else:
        debian = recipe.debian and {key: item for key, item in vars(recipe.debian).items() if item}
        request = {"url": recipe.url, "strip": recipe.url and recipe.strip, "debian": debian}
        request["unpatched"] = recipe.unpatched.get(want.version)
    if recipe.version:
        request[want.entry] = want.version
    if recipe.license:
        request["license"] = recipe.license
    fields = {
        "format": 1,
        "kind": recipe.kind,
        "version": recipe.version or want.version or "0",
        "overlay": recipe.overlay,
        "prepare": recipe.prepare,
        "include": list(recipe.include),
        "exclude": list(recipe.exclude),
        "facts": dict(recipe.facts),
        "request": {key: item for key, item in request.items() if item or item is False},
    }
    return {key: item for key, item in fields.items() if item}


def differences(want: Want, lock: Lock) -> list[str]:
    """How `lock` departs from what the manifest wants."""
    wanted = header(want)
    read = ("license", "facts") if want.recipe.is_torch else ("license",)
    return [
        f"{key} is {json.dumps(lock.get(key))}, not {json.dumps(wanted.get(key))}"
        for key in _ORDER
        if key not in read and lock.get(key) != wanted.get(key)
    ]


def assemble(want: Want, license: str, content: Lock) -> Lock:
    fields = header(want) | {"license": want.recipe.license or license}
    return {key: fields[key] for key in _ORDER if key in fields} | content


def dumps(lock: Lock) -> bytes:
    return (json.dumps(lock, indent=2) + "\n").encode()


def read(path: Path) -> Lock | None:
    """The lock at `path`, or None if there is none that can be understood."""
    try:
        lock = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}.") from None
    packages = lock.get("packages", []) if isinstance(lock, dict) else None
    if not isinstance(packages, list):
        return None
    named = all(isinstance(item, dict) and {"name", "version"} <= item.keys() for item in packages)
    return lock if named else None


def packages(lock: Lock | None) -> dict[str, dict[str, Any]]:
    return {package["name"]: package for package in (lock or {}).get("packages", ())}
