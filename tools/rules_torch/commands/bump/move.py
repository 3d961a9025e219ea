"""Moves: from one state to the next, in memory. Nothing is written here."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Mapping, Sequence

from packaging.requirements import Requirement

from rules_torch.commands.bump import check, git
from rules_torch.commands.bump.targets import Target, available, newest, newest_package
from rules_torch.errors import Error
from rules_torch.pins.manifest.model import Manifest, Want
from rules_torch.pins.resolve import consistency, locks, versions
from rules_torch.pins.resolve.locks import Lock
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State


def move(state: State, targets: Sequence[Target], registries: Registries) -> State:
    """Move the targets, and whatever that forces."""
    manifest, current = state.manifest, dict(state.locks)
    pins: dict[str, dict[str, str]] = {}
    fresh: set[str] = set()
    for target in dict.fromkeys(targets):
        wants = state.manifest.entries()[target.entry]
        _check_target(state, target, targets)
        if target.package:
            for want in wants:
                if target.package in locks.packages(current.get(want.name)):
                    version = _package_version(state, want, target, registries)
                    pins.setdefault(want.name, {})[target.package] = version
        elif wants[0].version:
            version = target.version or newest(manifest, wants, available(registries, wants))
            if version != wants[0].version:
                manifest = manifest.with_version(target.entry, version)
                for want in manifest.entries()[target.entry]:
                    if earlier := _earlier(state, want):
                        current[want.name] = earlier
        elif target.version:
            raise Error(f"{target.entry} is a set, with no version. Name one of its packages.")
        else:
            pins.setdefault(target.entry, {})
            fresh.add(target.entry)
    touched = {want.name for target in targets for want in manifest.entries()[target.entry]}
    return _relock(State(manifest, current), registries, touched, pins, fresh, state)


def sync(state: State, registries: Registries) -> State:
    """Lock what the manifest changed, and drop the locks that it no longer wants."""
    wants = state.manifest.wants
    kept = State(state.manifest, {n: item for n, item in state.locks.items() if n in wants})
    banned: dict[str, dict[str, str]] = {
        name: {} for name, item in kept.locks.items() if _has_banned(state.manifest, item)
    }
    return _relock(kept, registries, wants, banned, (), None)


def add(state: State, manifest: Manifest, registries: Registries) -> State:
    """Lock the bundles that `manifest` has and `state` lacks."""
    new = manifest.wants.keys() - state.manifest.wants.keys()
    return _relock(State(manifest, state.locks), registries, new, {}, (), state)


def _check_target(state: State, target: Target, targets: Sequence[Target]) -> None:
    wants = state.manifest.entries()[target.entry]
    for name in (target.entry, target.package, *(want.name for want in wants)):
        if name and (why := state.manifest.hold(name)):
            raise Error(f"{name} is held: {why}\nTo move it, remove it from [hold].")
    if any((t.entry, t.package) == (target.entry, target.package) and t != target for t in targets):
        raise Error(f"{target.package or target.entry} is given two versions. Give one.")


def _relock(
    state: State,
    registries: Registries,
    names: Collection[str],
    pins: Mapping[str, Mapping[str, str]],
    fresh: Collection[str],
    before: State | None,
) -> State:
    """Problems that `before` already had do not stop a move: it may be the first step of a cure."""
    manifest, result = state.manifest, dict(state.locks)
    tolerated = set(consistency.problems(before)) if before else set()
    _refuse(State(manifest, {}), tolerated)  # Before any registry is asked.
    for name in sorted(names):
        want, old = manifest.wants[name], result.get(name)
        if name not in pins and not check.stale(want, old):
            continue
        print(f"Resolving {name} {want.version}".rstrip(), file=sys.stderr)
        packages = locks.packages(old)
        held = {other: item["version"] for other, item in packages.items() if manifest.hold(other)}
        if want.version and packages and not before:
            held.pop(next(iter(packages)), None)  # The person has edited that version.
        wanted = {**held, **pins.get(name, {})}
        start = None if name in fresh else old
        result[name] = registries.of(want).resolve(want, start, wanted, manifest.ban)
        for other, version in held.items():
            if locks.packages(result[name]).get(other, packages[other])["version"] != version:
                raise Error(f"{name} would move {other}, which is held: {manifest.hold(other)}")
        _check_requirement(want, registries)
    after = State(manifest, result)
    _refuse(after, tolerated)
    return after


def _refuse(state: State, tolerated: Collection[str]) -> None:
    if found := [problem for problem in consistency.problems(state) if problem not in tolerated]:
        raise Error("refused:\n  " + "\n  ".join(found))


def _check_requirement(want: Want, registries: Registries) -> None:
    """A requirement that our wheels will carry must be one that pip can meet."""
    if text := want.recipe.facts.get("requirement"):
        requirement = Requirement(text)
        offered = registries.pypi.versions(want, requirement.name)
        if not any(requirement.specifier.filter(offered)):
            raise Error(
                f"wheels would require {text}, which the Python package index lacks. "
                f"Choose a version of {want.entry} that it has: {', '.join(offered[-6:])}."
            )


def _package_version(state: State, want: Want, target: Target, registries: Registries) -> str:
    if want.recipe.kind == "debian":
        raise Error(f"the packages of {want.name} move together. Bump {want.entry} itself.")
    offered = registries.of(want).versions(want, target.package)
    if target.version and target.version not in offered:
        raise versions.missing(target.package, target.version, offered)
    if why := target.version and state.manifest.ban(target.package, target.version):
        raise Error(f"{target.package} {target.version} is banned: {why}")
    return target.version or newest_package(state, want, target.package, offered)


def _has_banned(manifest: Manifest, item: Lock) -> bool:
    return any(manifest.ban(name, p["version"]) for name, p in locks.packages(item).items())


def _earlier(state: State, want: Want) -> Lock | None:
    """The lock that this very request had before. Going back restores it, and asks no registry."""
    now = locks.packages(state.locks.get(want.name))
    for folder in reversed(state.lock_folders):
        for text in git.history(folder / f"{want.name}.json"):
            try:
                item = dict(json.loads(text))
            except (ValueError, TypeError):
                continue
            if not check.stale(want, item) and not _has_banned(state.manifest, item):
                then = locks.packages(item)
                if all(then.get(name) == now[name] for name in now if state.manifest.hold(name)):
                    return item
    return None
