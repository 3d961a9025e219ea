"""Reads a release manifest: the builds, each a product of CUDA versions and Pythons."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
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
    for flag in flags:
        if (key := _axis_of(flag, choices)) and key in fields:
            raise fields["flags"].error(f"{flag} would override `{key}`. Move it to that list.")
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


def _axis_of(flag: str, choices: Choices) -> str | None:
    """The key of a table that a flag chooses a value for."""
    name, _, value = flag.removeprefix("--").partition("=")
    if name == "config":
        return "cuda" if value in choices.cuda else None
    name = name.rpartition("bazel/flags:")[2]
    return name if name in ("cuda", "python") else None


def _is_quick(flag: str) -> bool:
    return flag == "--config=quick" or bool(re.search(r"flags:quick(=(true|1|yes))?$", flag))


def quick_guard(build: Sequence[str]) -> list[str]:
    """Return the flag that fails a build which only an rc file has made quick."""
    return [] if any(map(_is_quick, build)) else ["--@rules_torch//bazel/flags:refuse_quick"]


def check_further_flags(plan: Plan, flags: Sequence[str], choices: Choices) -> None:
    """Refuse a flag for every build that would override what the manifest lists."""
    listed = {_axis_of(word, choices) for build in plan.builds for word in build}
    for flag in " ".join(flags).replace("--config ", "--config=").split():
        if _is_quick(flag):
            raise Error(f"a release takes {flag} only from its manifest. Add it to `flags` there.")
        if (key := _axis_of(flag, choices)) and key in listed:
            raise Error(f"{flag} would override the manifest's `{key}`. Change it there.")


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
