"""Reads a release manifest: the builds, each a product of torches, CUDA versions and Pythons."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.commands.release import projects
from rules_torch.commands.wheel.tasks import Order
from rules_torch.errors import Error
from rules_torch.pins import matrix, variants
from rules_torch.pins.manifest.document import Document, Node, suggest
from rules_torch.pins.variants import Variants

_KEYS = ("targets", "torch", "cuda", "python", "flags")
_AXES = ("cuda", "python", "torch")
_EITHER = 'targets = ["//:wheel"] or sources = ["NAME"]'


@dataclass(frozen=True)
class Plan:
    version: str | None
    # The arguments of each `bazel build`.
    builds: tuple[tuple[str, ...], ...]
    # Why each combination that does not exist is none of them.
    left_out: tuple[str, ...] = ()
    # The tables that have `sources`.
    orders: tuple[Order, ...] = ()


def read(path: Path, choices: Variants) -> Plan:
    root = Document.read(path).root
    top = root.children(("version", "local_version", "builds"))
    tables = top["builds"].children().values() if "builds" in top else ()
    local = top.get("local_version")
    template = None if local is None else "" if local.value == "" else local.text()
    left_out: list[str] = []
    builds: list[tuple[str, ...]] = []
    orders = []
    for table in tables:
        if "sources" in table.children((*_KEYS, *projects.KEYS)):
            flags = _flags(table.children(), choices, every_axis=True)
            orders.append(projects.order(table, flags, template))
        else:
            builds += _builds(table, choices, template, left_out)
    if not builds and not orders:
        raise root.error(f"there is no build. Add [builds.wheels] with {_EITHER}.")
    if "version" in top and not builds:
        raise top["version"].error("only `targets` take a version. Sources have their own.")
    version = top["version"].text().lower().removeprefix("v") if "version" in top else None
    return Plan(
        version, tuple(dict.fromkeys(builds)), tuple(dict.fromkeys(left_out)), tuple(orders)
    )


def _flags(fields: dict[str, Node], choices: Variants, every_axis: bool = False) -> tuple[str, ...]:
    flags = fields["flags"].texts() if "flags" in fields else ()
    for flag in flags:
        if not flag.startswith("--") or re.search(r"\s--", flag):
            raise fields["flags"].error(f'{flag!r} is not one flag. Write each as "--name=value".')
    for flag in flags:
        if (key := _axis_of(flag, choices)) and (every_axis or key in fields):
            raise fields["flags"].error(f"{flag} would override `{key}`. Move it to that list.")
    return flags


def _builds(
    table: Node, choices: Variants, local: str | None, left_out: list[str]
) -> list[tuple[str, ...]]:
    """`local` is the manifest's local version, which yields to one in the table's flags."""
    fields = table.children((*_KEYS, *projects.KEYS))
    if "targets" not in fields:
        raise table.error(f"{table.name} names no targets. Add {_EITHER}.")
    if others := [key for key in fields if key not in _KEYS]:
        raise fields[others[0]].error(f"`{others[0]}` goes with `sources`. Targets take `flags`.")
    targets = projects.listed(fields["targets"])
    for target in targets:
        if not target.startswith(("//", "@")):
            raise fields["targets"].error(f"{target!r} is not a label. Start it with //.")
    flags = _flags(fields, choices)
    known = {
        "torch": [*choices.torches, "source"],
        "cuda": choices.cudas + [matrix.ITS_OWN] * ("torch" in fields),
        "python": choices.pythons,
    }
    chosen = {key: _chosen(fields[key], key, known[key]) if key in fields else [] for key in known}
    if matrix.ITS_OWN in chosen["cuda"] and "source" in chosen["torch"]:
        raise fields["cuda"].error("torch source has no CUDA of its own. Name a version.")
    rows, reasons = matrix.expand(choices, *chosen.values())
    if not rows:
        raise table.error(f"no combination of {table.name} exists: {reasons[0]}.")
    left_out += reasons
    local = variants.LOCAL_VERSION if local is None and "torch" in fields else local
    if local is not None and not any(flag.startswith("--local_version=") for flag in flags):
        flags = (*flags, f"--local_version={local}")
    return [(*targets, *_words(row), *flags) for row in rows]


def _words(row: matrix.Row) -> list[str]:
    values = {"--torch": row.torch, "--config": row.cuda, "--python": row.python}
    return [f"{flag}={value}" for flag, value in values.items() if value]


def _axis_of(flag: str, choices: Variants) -> str | None:
    """The key of a table that a flag chooses a value for."""
    name, _, value = flag.removeprefix("--").partition("=")
    if name == "config":
        return "cuda" if value in choices.cudas else None
    name = name.rpartition("bazel/flags:")[2]
    return name if name in _AXES else None


def _is_quick(flag: str) -> bool:
    return flag == "--config=quick" or bool(re.search(r"flags:quick(=(true|1|yes))?$", flag))


def quick_guard(build: Sequence[str]) -> list[str]:
    """Return the flag that fails a build which only an rc file has made quick."""
    return [] if any(map(_is_quick, build)) else ["--@rules_torch//bazel/flags:refuse_quick"]


def check_further_flags(plan: Plan, flags: Sequence[str], choices: Variants) -> None:
    """Refuse a flag for every build that would override what the manifest lists."""
    listed = {_axis_of(word, choices) for build in plan.builds for word in build}
    listed |= set(_AXES if plan.orders else ())
    for flag in " ".join(flags).replace("--config ", "--config=").split():
        if _is_quick(flag):
            raise Error(f"a release takes {flag} only from its manifest. Add it to `flags` there.")
        if (key := _axis_of(flag, choices)) and key in listed:
            raise Error(f"{flag} would override the manifest's `{key}`. Change it there.")


def _chosen(node: Node, key: str, known: Sequence[str]) -> list[str]:
    values = [*map(variants.config_of if key == "cuda" else str.lower, projects.listed(node))]
    for value in values:
        if value not in known:
            raise node.error(
                f"{node.name} has the unknown value {value!r}. {suggest(value, known)}"
            )
    return values


# Flags that change a package, and that its name may leave out.
_TELL_APART = re.compile(r"--(torch|cuda|cuda_archs|config=(cpu|cu\d+|sm\d+a?))(=|$)")


def check_names(builds: Mapping[tuple[str, ...], Sequence[str]]) -> None:
    """Refuse builds that give different packages of one name. `builds` has each one's files."""
    first: dict[str, set[str]] = {}
    for build, names in builds.items():
        flags = set(filter(_TELL_APART.match, build))
        for name in names:
            if (other := first.setdefault(name, flags)) != flags:
                sides = (
                    " ".join(sorted(s)) or "the default" for s in (other - flags, flags - other)
                )
                raise Error(
                    f"two builds give different files named {name}: one with "
                    f"{' and one with '.join(sides)}. Tell them apart by `local_version`, such as "
                    f'"{variants.LOCAL_VERSION}", or release them separately.'
                )
