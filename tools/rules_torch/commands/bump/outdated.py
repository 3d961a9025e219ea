"""What the registries have that is newer than the locks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rules_torch.commands.bump import targets
from rules_torch.errors import Error
from rules_torch.pins.manifest import cuda
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.resolve import consistency, locks, versions
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State


@dataclass(frozen=True)
class Row:
    """`allowed` is where a bump would go. `note` says why that is not `latest`."""

    name: str
    locked: str
    allowed: str
    latest: str
    note: str


def rows(
    state: State, registries: Registries, entries: Collection[str] = ()
) -> tuple[list[Row], list[str]]:
    """A row for each entry, and each direct requirement of a set, that has a newer release.

    Also returns the failures: one registry that is down does not hide the news of the others.
    """
    found: dict[tuple[str, str], Row] = {}
    failures: dict[str, str] = {}
    for entry, wants in state.manifest.entries().items():
        kinds = {want.recipe.kind for want in wants}
        if (entries and entry not in entries) or kinds & failures.keys():
            continue
        try:
            one = [_entry(state, registries, wants)] if wants[0].version else []
            for row in one or _requirements(state, registries, wants[0]):
                if row.latest != row.locked or row.note:
                    found[row.name, row.locked] = row
        except Error as error:
            kind = kinds.pop() if len(kinds) == 1 else entry
            failures[kind] = f"error: {kind} dependencies are left out: {error}"
    return sorted(found.values(), key=lambda row: row.name), list(failures.values())


def _releases(offered: Sequence[str], locked: str) -> list[str]:
    """The releases above `locked`, oldest first."""
    newer = (version for version in offered if versions.key(version) > versions.key(locked))
    return [version for version in newer if not versions.is_prerelease(version)]


def _entry(state: State, registries: Registries, wants: Sequence[Want]) -> Row:
    manifest, name, locked = state.manifest, wants[0].entry, wants[0].version
    offered = targets.available(registries, wants)
    series = wants[0].recipe.series
    if cuda.config_of(name) or f"-{series}" in name:  # Another series would be another entry.
        offered = [version for version in offered if versions.in_series(version, series)]
    newer = _releases(offered, locked)
    latest = newer[-1] if newer else locked
    if why := manifest.hold(name):
        return Row(name, locked, locked, latest, f"held: {why}")
    if not offered:
        return Row(name, locked, locked, latest, "no registry lists its versions")
    allowed = targets.newest(manifest, wants, offered)
    notes = [f"{v} is banned: {why}" for v in newer if (why := manifest.ban(name, v))]
    for version in [v for v in _releases(offered, allowed) if not manifest.ban(name, v)][:1]:
        reasons = (consistency.objection(manifest, want, version) for want in wants)
        notes.append(f"{version} {next(filter(None, reasons)).split('. ')[0]}")
    return Row(name, locked, allowed, latest, "; ".join(notes))


def _requirements(state: State, registries: Registries, want: Want) -> list[Row]:
    manifest, found = state.manifest, []
    packages, ranges = locks.packages(state.locks.get(want.name)), targets.ranges(want)
    for name in sorted(ranges.keys() & packages):
        locked = packages[name]["version"]
        offered = registries.of(want).versions(want, name)
        newer = _releases(offered, locked)
        allowed = targets.newest_package(state, want, name, offered)
        notes = [f"{v} is banned: {why}" for v in newer if (why := manifest.ban(name, v))]
        if why := manifest.hold(name) or manifest.hold(want.name):
            allowed, notes = locked, [f"held: {why}"]
        elif newer and allowed != newer[-1] and not notes:
            notes = [f"{want.name} asks for {ranges[name]}"]
        shown = f"{want.name}:{name}" if name in manifest.entries() else name
        found.append(Row(shown, locked, allowed, (newer or [locked])[-1], "; ".join(notes)))
    return found


def table(found: Sequence[Row]) -> str:
    lines = [Row("NAME", "LOCKED", "ALLOWED", "LATEST", "NOTE"), *found]
    cells = [list(vars(row).values()) for row in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
