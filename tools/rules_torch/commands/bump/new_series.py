"""Series of torch, CUDA and Python that are newer than any in the manifest."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rules_torch.commands.bump import add_cuda, add_torch, move
from rules_torch.commands.bump.outdated import Row
from rules_torch.errors import Error
from rules_torch.pins import variants
from rules_torch.pins.resolve import versions
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State

NEW = "none"

# The entries of each family, the name of a new one, and how a person adds it.
_FAMILIES = [
    (r"torch-\d+\.\d+", "torch-{series}", "bump --add-torch {series}"),
    (r"cu\d+-toolkit", "{config}", "bump --add-cuda {series}"),
    (r"python-3\.\d+", "python-{series}", "add it to [versions], and bump --sync"),
    (r"python-3\.\d+t", "python-{series}t", "add it to [versions], and bump --sync"),
]


def _family(state: State, registries: Registries, pattern: str) -> Iterator[tuple[str, str]]:
    wants = [want for name, want in state.manifest.wants.items() if re.fullmatch(pattern, name)]
    if wants:
        newest = max(wants, key=lambda want: versions.key(want.version))
        offered = registries.of(newest).versions(newest)
        latest = {variants.series_of(v): v for v in offered if not versions.is_prerelease(v)}
        known = versions.key(variants.series_of(newest.version))
        yield from ((series, v) for series, v in latest.items() if versions.key(series) > known)


def rows(state: State, registries: Registries) -> tuple[list[Row], list[str]]:
    """A row for each new series, and the failures."""
    found, failures = [], []
    for pattern, entry, how in _FAMILIES:
        try:
            for series, version in _family(state, registries, pattern):
                name = entry.format(series=series, config=variants.config_of(series))
                if not state.manifest.ban(name, version):
                    note = f"new: {how.format(series=series)}"
                    found.append(Row(name, NEW, version, version, note))
        except Error as error:
            failures.append(f"error: new series are left out: {error}")
    return found, failures


def add(state: State, row: Row, registries: Registries) -> State:
    if row.name.startswith("torch-"):
        return add_torch.add(state, row.allowed, "", state.path.parent, registries)
    if row.name.startswith("cu"):
        return add_cuda.add(state, row.name, registries)
    manifest = state.manifest.with_value(("versions", row.name), row.allowed)
    return move.add(state, manifest, registries)
