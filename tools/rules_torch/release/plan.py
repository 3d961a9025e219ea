"""Reads a release manifest: the builds, each a product of CUDA versions and Pythons."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rules_torch.manifest.document import Document, Node, suggest

_KEYS = ("targets", "cuda", "python", "flags")


@dataclass(frozen=True)
class Choices:
    """The values that the locks offer."""

    cuda: tuple[str, ...]
    python: tuple[str, ...]

    @classmethod
    def in_folders(cls, *folders: Path) -> Choices:
        names = " ".join(sorted({path.name for each in folders for path in each.glob("*.json")}))
        cuda = re.findall(r"\b(cu\d+)-toolkit\.json", names)
        return cls(("cpu", *cuda), tuple(re.findall(r"\bpython-(3\.\d+)\.json", names)))


@dataclass(frozen=True)
class Plan:
    version: str | None
    # The arguments of each `bazel build`.
    builds: tuple[tuple[str, ...], ...]


def read(path: Path, choices: Choices) -> Plan:
    root = Document.read(path).root
    top = root.children(("version", "builds"))
    tables = top["builds"].children().values() if "builds" in top else ()
    builds = [build for table in tables for build in _builds(table, choices)]
    if not builds:
        raise root.error('there is no build. Add [builds.wheels] with targets = ["//:wheel"].')
    version = top["version"].text().lower().removeprefix("v") if "version" in top else None
    return Plan(version, tuple(dict.fromkeys(builds)))


def _builds(table: Node, choices: Choices) -> Iterator[tuple[str, ...]]:
    fields = table.children(_KEYS)
    if "targets" not in fields:
        raise table.error(f'{table.name} names no targets. Add targets = ["//:wheel"].')
    targets = _list(fields["targets"])
    for target in targets:
        if not target.startswith(("//", "@")):
            raise fields["targets"].error(f"{target!r} is not a label. Start it with //.")
    flags = fields["flags"].texts() if "flags" in fields else ()
    for flag in flags:
        if not flag.startswith("--") or re.search(r"\s--", flag):
            raise fields["flags"].error(f'{flag!r} is not one flag. Write each as "--name=value".')
    # CUDA changes slowest, so that each Python finds the libraries of the one before it.
    axes = [
        [f"{flag}={value}" for value in _chosen(fields[key], known)]
        for key, flag, known in (
            ("cuda", "--config", choices.cuda),
            ("python", "--python", choices.python),
        )
        if key in fields
    ]
    for combination in itertools.product(*axes):
        yield (*targets, *combination, *flags)


def _list(node: Node) -> tuple[str, ...]:
    values = node.texts() if isinstance(node.value, list) else (node.text(),)
    if not values:
        raise node.error(f"{node.name} is empty, so nothing would be built. Give it a value.")
    return values


def _chosen(node: Node, known: tuple[str, ...]) -> list[str]:
    values = [value.lower() for value in _list(node)]
    for value in values:
        if value not in known:
            raise node.error(
                f"{node.name} has the unknown value {value!r}. {suggest(value, known)}"
            )
    return values
