"""What a name on the command line means, and how far it may move."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from rules_torch.errors import Error
from rules_torch.pins.manifest import cuda
from rules_torch.pins.manifest.document import canonical, suggest
from rules_torch.pins.manifest.model import VERSION, Manifest, Want
from rules_torch.pins.resolve import consistency, locks, versions
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State


@dataclass(frozen=True)
class Target:
    """A manifest entry, or one package inside an entry's bundle. No version means the newest."""

    entry: str
    package: str = ""
    version: str = ""


def parse(state: State, text: str, configs: Collection[str] = ()) -> list[Target]:
    """The targets of `NAME` or `NAME==VERSION`. `configs` narrows `nccl` to some CUDA versions."""
    name, equals, version = (part.strip().lower() for part in text.partition("=="))
    version = re.sub(r"^v(?=\d)", "", version)
    if not re.fullmatch(r"[\w.+:-]+", name) or (equals and not VERSION.fullmatch(version)):
        raise Error(f"cannot read {text!r}. Write NAME, or NAME==VERSION with one exact version.")
    name, wants = canonical(name), state.manifest.wants.values()
    entries = {w.entry for w in wants if name in (canonical(w.name), canonical(w.entry))}
    if not entries:
        split = [want.name.split("-", 1) for want in wants if cuda.config_of(want.name)]
        having = [config for config, part in split if part == name]
        chosen = [config for config in configs if cuda.CONFIG.fullmatch(config)] or having
        entries = {f"{config}-{name}" for config in chosen if config in having}
    if entries:
        return [Target(entry, version=version) for entry in sorted(entries)]
    bundle, _, package = name.rpartition(":")
    found = [
        Target(want.entry, "" if place == 0 and want.version else other, version)
        for want in wants
        for place, other in enumerate(locks.packages(state.locks.get(want.name)))
        if canonical(other) == package and bundle in ("", canonical(want.name))
    ]
    if not found:
        choices = [*state.manifest.entries(), *state.package_names()]
        choices += [part[5:] for part in state.manifest.recipes if part.startswith("cuda:")]
        hint = suggest(package, choices)
        hint = hint if hint.startswith("Did") else f"The names are in {state.path}."
        raise Error(f"nothing pinned is named {name!r}. {hint}")
    return found


def available(registries: Registries, wants: Sequence[Want]) -> list[str]:
    """The versions that every bundle of an entry has, oldest first."""
    listed = [want for want in wants if want.recipe.kind != "source" or want.recipe.debian]
    known = [set(registries.of(want).versions(want)) for want in listed]
    return sorted(set.intersection(*known) if known else (), key=versions.key)


def newest(manifest: Manifest, wants: Sequence[Want], offered: Sequence[str]) -> str:
    """The newest release of an entry that may be used, and never one below the present."""
    allowed = [
        version
        for version in offered
        if not versions.is_prerelease(version)
        and not any(consistency.objection(manifest, want, version) for want in wants)
    ]
    return max([wants[0].version, *allowed], key=versions.key)


def ranges(want: Want) -> dict[str, SpecifierSet]:
    """The versions that a set's own requirements allow."""
    found: dict[str, SpecifierSet] = {}
    for requirement in map(Requirement, want.requirements):
        found[requirement.name] = requirement.specifier & found.get(requirement.name, "")
    return found


def newest_package(state: State, want: Want, name: str, offered: Sequence[str]) -> str:
    """As `newest`, for one package of a bundle."""
    asked = ranges(want).get(name)
    allowed = [
        version
        for version in (asked.filter(offered) if asked else offered)
        if not versions.is_prerelease(version) and not state.manifest.ban(name, version)
    ]
    present: str = locks.packages(state.locks[want.name])[name]["version"]
    return max([present, *allowed], key=versions.key)
