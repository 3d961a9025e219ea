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
    for bundle in [lock.read(path) for path in parser.parse_args().locks]:
        print(fetch.tree(bundle))


if __name__ == "__main__":
    errors.run(main)
