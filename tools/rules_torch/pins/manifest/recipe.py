"""Recipes: how a bundle is made from a version. They are the tables of `recipes/*.toml`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rules_torch.pins.manifest.document import Node

# `index = "pytorch:cu126"` is that folder of PyTorch's own index, or of the user's mirror of it.
PYTORCH = "pytorch:"

_COMMON = ("kind", "license", "overlay", "prepare", "include", "exclude", "facts")
_AGREEMENT = ("follows", "series", "oldest_arch")
_KEYS = {
    "conda": ("packages", "optional", "dependencies", "drop", "glibc", "subdir"),
    "pypi": ("project", "sdist", "glibc", "platform", "python", "index", "url"),
    "debian": ("packages", "suite", "drop"),
    "source": ("url", "strip", "debian", "version", "unpatched"),
}
_REQUIRED = {"conda": ("packages",), "pypi": (), "debian": ("packages",), "source": ("license",)}
_LISTS = ("include", "exclude", "packages", "optional", "drop")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Debian:
    """A file in Debian's archive: a binary package, or one part of a source package."""

    suite: str = "trixie"
    source: str = ""
    binary: str = ""
    part: str = "orig"
    strip: str = "*"


@dataclass(frozen=True)
class Recipe:
    """See docs/dependencies.md for the meaning of each field."""

    kind: str
    license: str = ""
    overlay: str = ""
    prepare: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    follows: str = ""
    series: str = ""
    oldest_arch: Mapping[str, str] = field(default_factory=dict)
    packages: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    dependencies: bool = True
    drop: tuple[str, ...] = ()
    glibc: str = "2.28"
    subdir: str = "linux-64"
    project: str = ""
    sdist: bool = False
    platform: str = "x86_64"
    python: str = ""
    index: str = ""
    suite: str = "trixie"
    url: str = ""
    strip: str = "*"
    debian: Debian | None = None
    version: str = ""
    unpatched: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_torch(self) -> bool:
        """Whether it is a torch wheel whose facts are read from the wheel."""
        return self.overlay == "third_party/torch" and not self.facts

    def filled(self, values: Mapping[str, str]) -> Recipe:
        """This recipe with each `{name}` that `values` has replaced."""

        def fill(item: Any) -> Any:
            if isinstance(item, str):
                return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), item)
            if isinstance(item, (tuple, list)):
                return type(item)(fill(part) for part in item)
            if isinstance(item, dict):
                return {key: fill(part) for key, part in item.items()}
            if isinstance(item, (Recipe, Debian)):
                return dataclasses.replace(item, **fill(vars(item)))
            return item

        result: Recipe = fill(self)
        return result


def parse(node: Node) -> Recipe:
    kind_node = node.children().get("kind")
    kind = kind_node.text().lower() if kind_node else ""
    if kind not in _KEYS:
        raise (kind_node or node).error(f"{node.name} needs a kind: {', '.join(_KEYS)}.")
    entries = node.children((*_COMMON, *_AGREEMENT, *_KEYS[kind]))
    values = {key: _value(key, entry) for key, entry in entries.items()}
    values["kind"] = kind
    for key in _REQUIRED[kind]:
        if not values.get(key):
            raise node.error(f"{node.name} is of kind {kind}, and so needs `{key}`.")
    if kind == "source" and not entries.keys() & {"url", "debian"}:
        raise node.error(f"{node.name} has no origin. Give `url`, `debian` or both.")
    recipe = Recipe(**values)
    if kind == "pypi" and (recipe.index or recipe.url) and not recipe.is_torch:
        raise node.error(f"{node.name} has `index` or `url`, which only a torch wheel takes.")
    return recipe


def _value(key: str, node: Node) -> Any:
    if key in _LISTS:
        return node.texts()
    if key in ("dependencies", "sdist"):
        if not isinstance(node.value, bool):
            raise node.error(f"{key} must be true or false, without quotes.")
        return node.value
    if key == "facts":
        node.children()
        return node.value.unwrap()
    if key in ("oldest_arch", "unpatched"):
        return {version: entry.text() for version, entry in node.leaves()}
    if key == "debian":
        entries = node.children([item.name for item in dataclasses.fields(Debian)])
        if ("source" in entries) == ("binary" in entries):
            raise node.error("debian needs either `source` or `binary`: the package's name.")
        return Debian(**{name: entry.text() for name, entry in entries.items()})
    return node.text()
