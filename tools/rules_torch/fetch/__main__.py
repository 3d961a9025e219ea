"""Download what lock files pin into the per-machine store."""

from __future__ import annotations

import argparse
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
    own.add_argument("--patch", type=Path, action="append", default=[], help="copy what it changes")
    arguments = parser.parse_args()
    if arguments.command == "tree":
        for bundle in [lock.read(path) for path in arguments.locks]:
            print(fetch.tree(bundle))
        return
    # Imported late: it loads the network code, which a warm `tree` has no use for.
    from rules_torch.fetch import listings, local

    bundle = lock.read(arguments.lock)
    if arguments.source:
        local.check_tree(bundle, arguments.source)
    patched = local.patched_files(arguments.patch)
    source = arguments.source or fetch.tree(bundle)
    listed = local.lay_out(bundle, source, patched, Path.cwd())
    listings.record(Path.cwd(), [*listed, *(patch.parent for patch in arguments.patch)])
    print(*listed, sep="\n")


if __name__ == "__main__":
    errors.run(main)
