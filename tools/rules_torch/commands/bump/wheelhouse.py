"""Moves the pins in the lock beside a release manifest."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from rules_torch.commands.release import plan
from rules_torch.errors import Error
from rules_torch.launcher import invoke, workspace
from rules_torch.pins import variants
from rules_torch.pins.manifest.document import Document, canonical, suggest
from rules_torch.pins.resolve.sdist import OnlyWheelsError
from rules_torch.sources import lock_file
from rules_torch.sources.spec import Spec


def is_release(manifest: Path) -> bool:
    return manifest.is_file() and "builds" in map(canonical, Document.read(manifest).root.value)


def _shown(entry: Mapping[str, Any]) -> str:
    digest = entry.get("commit") or entry.get("sha256") or "not pinned"
    return str(entry.get("version") or ("only wheels" if "only_wheels" in entry else digest[:12]))


def _named(specs: Sequence[Spec], name: str) -> list[Spec]:
    found = [
        s for s in specs if name == s.text or canonicalize_name(name) == canonicalize_name(s.label)
    ]
    if not found and "==" in name:
        raise Error(
            f"{name}: the manifest chooses versions. Write it there, or give only the name."
        )
    if not found:
        raise Error(f"the manifest has no source {name}. {suggest(name, (s.label for s in specs))}")
    return found


def bump(manifest: Path, names: Sequence[str], only_list: bool) -> int:
    """Pin the named sources, or all, to the newest that the manifest allows."""
    orders = plan.read(manifest, variants.load(invoke.workspace() / workspace.LOCKS)).orders
    pythons: dict[Spec, list[str]] = {}
    for spec, own in (each for order in orders for each in order.specs.items()):
        pythons.setdefault(spec, []).extend(own)
    if not pythons:
        raise Error(f"{manifest} has no `sources`, so it has no lock to move.")
    chosen = [spec for name in names for spec in _named(list(pythons), name)] or list(pythons)
    lock = lock_file.Lock(lock_file.beside(manifest))
    before = {spec.text: lock.entries.pop(spec.text, {}) for spec in chosen}
    for spec in chosen:
        with contextlib.suppress(OnlyWheelsError):
            lock.source(spec, pythons[spec])
    moved = 0
    for text, old in before.items():
        if {k: v for k, v in old.items() if k != "builds"} != (new := lock.entries[text]):
            moved += 1
            print(f"{text}: {_shown(old)} -> {_shown(new)}")
    if only_list:
        print(end="" if moved else "No source is outdated.\n")
        return 0
    print(f"Wrote {lock.path}." if lock.write() else "No change.")
    if any("builds" in old for old in before.values()):
        print("The next release locks the newest packages for their builds.", file=sys.stderr)
    return 0
