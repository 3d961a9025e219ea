"""Turn a locked bundle into an unpacked tree in the per-machine store.

This package runs on the host's Python, before anything pinned exists.
"""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import prepare, store
from rules_torch.pins.lock import Bundle

# Raise this when the same archives would be unpacked into a different tree.
_LAYOUT_REVISION = 1


def tree(bundle: Bundle) -> Path:
    """Return the bundle's tree, which is downloaded and unpacked on first use. Do not edit it."""
    path = tree_path(bundle)
    if not path.is_dir():
        # Imported late: every start of Bazel comes through here, and finds its trees present.
        from rules_torch.pins.fetch.assemble import assemble

        store.create(path, lambda staged: assemble(bundle, staged, path.name))
    store.note_use(path)
    return path


def tree_path(bundle: Bundle) -> Path:
    """Where the bundle's tree is or will be. The name is a hash of all that decides its content."""
    if bundle.prepare and bundle.prepare not in prepare.STEPS:
        raise Error(
            f"the lock {bundle.name} names the unknown prepare step {bundle.prepare!r}. "
            f"The steps are: {', '.join(sorted(prepare.STEPS))}."
        )
    recipe = [
        _LAYOUT_REVISION,
        bundle.kind,
        bundle.sha256 or [package.sha256 for package in bundle.packages],
        bundle.include,
        bundle.exclude,
        bundle.overlay == "own",
        bundle.prepare and [bundle.prepare, prepare.STEPS[bundle.prepare].revision],
    ]
    if bundle.kind == "source":
        # An older release could write a patch into such a tree, so none of its trees is trusted.
        recipe.append("sealed")
    return store.home() / "trees" / hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:32]
