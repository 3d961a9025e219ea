"""Download what lock files pin into the per-machine store."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

if not __package__:  # Run by its path, as repository rules do.
    sys.path[0] = str(Path(__file__).resolve().parents[2])

from rules_torch import errors, fetch, lock


def main() -> None:
    parser = argparse.ArgumentParser(prog="fetch", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    tree = commands.add_parser("tree", help="unpack each bundle, and print the path of its tree")
    tree.add_argument("locks", nargs="+", type=Path, metavar="LOCKFILE")
    own = commands.add_parser("lay-out", help="link a source into the current folder")
    own.add_argument("lock", type=Path, metavar="LOCKFILE")
    own.add_argument("--source", type=Path, help="a tree to use in place of the pinned one")
    own.add_argument("--patches", type=Path, metavar="FOLDER", help="patches for the pinned tree")
    arguments = parser.parse_args()
    if arguments.command == "tree":
        for bundle in [lock.read(path) for path in arguments.locks]:
            print(fetch.tree(bundle))
        return
    # Imported late: it loads the network code, which a warm `tree` has no use for.
    from rules_torch.fetch import listings, local, patches

    bundle = lock.read(arguments.lock)
    if arguments.source:
        local.check_tree(bundle, arguments.source)
    source = arguments.source or fetch.tree(bundle)
    changed: dict[str, bytes | None] = {}
    folders = []
    if arguments.patches:
        patched, unused = patches.apply_folder(arguments.patches, source)
        changed, folders = patched.files, [arguments.patches]
        for path in unused:
            print(f"Not applied: {path}", file=sys.stderr)
    listed = local.lay_out(bundle, source, changed, Path.cwd())
    if changed:
        # Every target of the repository sees these, and keeps the files out of its batches.
        features = json.dumps([f"patched:{name}" for name in changed], ensure_ascii=False)
        Path("REPO.bazel").write_bytes(os.fsencode(f"repo(features = {features})\n"))
    listings.record(Path.cwd(), [*listed, *folders])
    print(*listed, sep="\n")


if __name__ == "__main__":
    errors.run(main)
