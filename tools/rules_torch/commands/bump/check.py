"""Whether the locks say what the manifest wants. Nothing here needs a network."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from rules_torch.commands.bump import repeated_pins
from rules_torch.errors import Error
from rules_torch.pins import lock
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.resolve import consistency, locks
from rules_torch.pins.resolve.locks import Lock
from rules_torch.pins.resolve.state import State


def findings(state: State, workspace: Path) -> list[str]:
    wants = state.manifest.wants
    found = [
        f"{name}: {why}" for name in wants for why in stale(wants[name], state.locks.get(name))
    ]
    found += [f"{name}: locked, but not in the manifest" for name in state.locks.keys() - wants]
    found += [
        f"{path.name}: it does not follow the manifest"
        for path in repeated_pins.updates(state, workspace)
    ]
    return sorted(found) + consistency.problems(state)


def stale(want: Want, item: Lock | None) -> list[str]:
    """Why the lock must be written again, if so."""
    if not item:
        return ["it has no lock" if item is None else "its lock cannot be read"]
    try:
        bundle = lock.parse(want.name, item)
    except (ValueError, Error) as error:
        return [f"its lock is not valid: {error}"]
    return locks.differences(want, item)[:1] or list(_edits(want, bundle))


def _edits(want: Want, bundle: lock.Bundle) -> Iterator[str]:
    """What shows that someone changed the lock's packages by hand."""
    locked = {package.name: package.version for package in bundle.packages}
    for package in bundle.packages:
        if bundle.kind == "conda" and f"-{package.version}-" not in package.file:
            yield f"{package.file} is not version {package.version}"
        if bundle.kind == "pypi" and f"-{package.version}" not in package.file:
            yield f"{package.file} is not version {package.version}"
    for requirement in map(Requirement, want.requirements):
        if requirement.marker and not requirement.marker.evaluate():
            continue
        version = locked.get(requirement.name)
        if not version or not requirement.specifier.contains(version, prereleases=True):
            yield f"its lock does not meet {requirement}"
    for name in (text.split()[0] for text in want.recipe.packages):
        if name not in locked and name not in want.recipe.drop:
            yield f"its lock lacks {name}"
    main = bundle.packages[0] if want.version and bundle.kind in ("conda", "pypi") else None
    if main and main.version != want.version:
        yield f"its lock has {main.name} {main.version}, not {want.version}"
