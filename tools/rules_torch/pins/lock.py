"""Read a lock file. Each describes one bundle: archives that are unpacked into one tree."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rules_torch.errors import Error

FORMAT = 1
KINDS = ("conda", "debian", "pypi", "source")
ORIGIN_TYPES = ("debian", "url")
LOCKS = Path(__file__).resolve().parents[3] / "third_party" / "locks"


@dataclass(frozen=True)
class Package:
    """One file of a registry.

    `subdir` is its folder: conda's platform, Debian's pool, or a build on PyTorch's own index.
    """

    name: str
    version: str
    file: str
    sha256: str
    size: int
    license: str = ""
    build: str = ""
    subdir: str = ""
    sha1: str = ""  # Of a Debian file: its name among the snapshots.
    url: str = ""  # Of a wheel that is not on the configured index.


@dataclass(frozen=True)
class Origin:
    """One place that has a source archive. `strip` is the folder in it that becomes the tree."""

    type: str
    url: str = ""
    path: str = ""
    sha256: str = ""
    size: int = 0
    strip: str = ""
    sha1: str = ""
    content: str = ""  # The makers' own content hash, where Debian has patched its copy.

    @property
    def file(self) -> str:
        return (self.url or self.path).split("?")[0].rsplit("/", 1)[-1]


@dataclass(frozen=True)
class Bundle:
    """The content of one lock file. `name` is the file's name without `.json`."""

    name: str
    kind: str
    version: str
    license: str = ""
    overlay: str = ""
    prepare: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    packages: tuple[Package, ...] = ()
    sha256: str = ""
    origins: tuple[Origin, ...] = ()


def read(path: Path | str) -> Bundle:
    """Read and check a lock file."""
    path = Path(path)
    try:
        return parse(path.stem, json.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise Error(f"cannot read the lock {path}: {error.strerror}") from error
    except ValueError as error:
        raise Error(
            f"the lock {path} is not valid: {error}. "
            "Restore it from version control, or write it again with `rules-torch bump`."
        ) from error


def named(name: str) -> Bundle:
    """Read one of this repository's own locks."""
    return read(LOCKS / f"{name}.json")


def parse(name: str, data: object) -> Bundle:
    """Check the decoded JSON of a lock. Raises ValueError when it is malformed."""
    found = _get(data, "format", int)
    if found != FORMAT:
        raise Error(
            f"the lock {name} has format {found}, and this rules_torch reads format {FORMAT}. "
            "Use the rules_torch that wrote it, or write it again with `rules-torch bump`."
        )
    kind = _choice(data, "kind", KINDS)
    source = kind == "source"
    entries = _get(data, "origins" if source else "packages", list)
    if not entries:
        raise ValueError("it lists nothing to download")
    return Bundle(
        name=name,
        kind=kind,
        version=_get(data, "version", str),
        license=_get(data, "license", str, ""),
        overlay=_get(data, "overlay", str, ""),
        prepare=_get(data, "prepare", str, ""),
        include=_strings(data, "include"),
        exclude=_strings(data, "exclude"),
        facts=_get(data, "facts", dict, {}),
        packages=() if source else tuple(_package(entry, kind) for entry in entries),
        sha256=_sha256(data) if source else "",
        origins=tuple(_origin(entry) for entry in entries) if source else (),
    )


def _package(data: object, kind: str) -> Package:
    file = _get(data, "file", str)
    if "/" in file or file in ("", ".", ".."):
        raise ValueError(f'"file" is {file!r}, not a plain file name')
    return Package(
        name=_get(data, "name", str),
        version=_get(data, "version", str),
        file=file,
        sha256=_sha256(data),
        size=_get(data, "size", int),
        license=_get(data, "license", str, ""),
        build=_get(data, "build", str, ""),
        subdir=_get(data, "subdir", str, "" if kind == "pypi" else None),
        sha1=_get(data, "sha1", str, ""),
        url=_get(data, "url", str, ""),
    )


def _origin(data: object) -> Origin:
    strip = _get(data, "strip", str, "")
    if _choice(data, "type", ORIGIN_TYPES) == "url":
        content = _get(data, "content", str, "")
        return Origin("url", url=_get(data, "url", str), strip=strip, content=content)
    path, size, sha1 = _get(data, "path", str), _get(data, "size", int), _get(data, "sha1", str, "")
    return Origin("debian", path=path, sha256=_sha256(data), size=size, strip=strip, sha1=sha1)


def _get(data: object, key: str, expected: type, default: object = None) -> Any:
    if not isinstance(data, dict):
        raise ValueError(f"expected an object, found {data!r}")
    value = data.get(key)
    if value is None:
        if default is None:
            raise ValueError(f'"{key}" is missing')
        return default
    if not isinstance(value, expected):
        raise ValueError(f'"{key}" is {value!r}, not of type {expected.__name__}')
    return value


def _choice(data: object, key: str, choices: tuple[str, ...]) -> str:
    value: str = _get(data, key, str)
    if value not in choices:
        raise ValueError(f'"{key}" is {value!r}, not one of {", ".join(choices)}')
    return value


def _strings(data: object, key: str) -> tuple[str, ...]:
    values = _get(data, key, list, [])
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f'"{key}" is {values!r}, not a list of strings')
    return tuple(values)


def _sha256(data: object) -> str:
    value: str = _get(data, "sha256", str)
    if not re.fullmatch(r"[0-9a-f]{64}", value):
        raise ValueError(f'"sha256" is {value!r}, not 64 lower-case hexadecimal digits')
    return value
