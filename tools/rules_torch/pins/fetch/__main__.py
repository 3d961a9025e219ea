"""Download what lock files pin into the per-machine store."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import sys
from pathlib import Path

if not __package__:  # Run by its path, as repository rules do.
    sys.path[0] = str(Path(__file__).resolve().parents[3])

from rules_torch import errors
from rules_torch.pins import fetch, lock


def lay_out(
    bundle: lock.Bundle, own: Path | None, folder: Path | None, watch_edits: bool
) -> tuple[list[Path], list[Path], str]:
    """Return the folders and files to watch, and a word that tells this source from the pinned."""
    # Imported late: it loads the network code, which a warm `tree` has no use for.
    from rules_torch.pins.fetch import edited_sources, own_source, watched_folders

    if own:
        own_source.check_tree(bundle, own)
    pinned = fetch.tree(bundle)
    patched: dict[str, bytes | None] = {}
    if folder:
        sys.path.insert(0, str(fetch.tree(lock.named("pypi-patches"))))
        from rules_torch.formats import patches

        result, unused = patches.apply_folder(folder, pinned)
        patched = result.files
        for path in unused:
            print(f"WARNING: Not applied: {path}", file=sys.stderr)
    listed, files = own_source.lay_out(bundle, own or pinned, patched, Path.cwd()), []
    changed, word = list(patched), ""
    if own:
        found = edited_sources.survey(Path.cwd(), pinned)
        changed, word = found.changed, "edited"
        if watch_edits:
            listed = sorted({*listed, *(own / name for name in found.folders)})
            files = [own / name for name in found.sources]
    elif patched:
        word = "patch" + hashlib.sha256(ascii(sorted(patched.items())).encode()).hexdigest()[:8]
    watched_folders.record(Path.cwd(), [*listed, *([folder] if folder else [])])
    if changed:
        # Every target of the repository sees these, and keeps the files out of its batches.
        features = json.dumps([f"patched:{name}" for name in changed], ensure_ascii=False)
        Path("REPO.bazel").write_bytes(os.fsencode(f"repo(features = {features})\n"))
    return listed, files, word


def main() -> None:
    parser = argparse.ArgumentParser(prog="fetch", description=__doc__)
    parser.add_argument("--result", type=Path, help="write the result here as JSON, not as lines")
    commands = parser.add_subparsers(dest="command", required=True)
    tree = commands.add_parser("tree", help="unpack each bundle, and print the path of its tree")
    tree.add_argument("locks", nargs="+", type=Path, metavar="LOCKFILE")
    own = commands.add_parser("lay-out", help="link a source into the current folder")
    own.add_argument("lock", type=Path, metavar="LOCKFILE")
    own.add_argument("--source", type=Path, help="a tree to use in place of the pinned one")
    own.add_argument("--patches", type=Path, metavar="FOLDER", help="patches for the pinned tree")
    own.add_argument("--watch-edits", action="store_true", help="list the tree's sources too")
    arguments = parser.parse_args()
    files: list[Path] = []
    if arguments.command == "tree":
        bundles = [lock.read(path) for path in arguments.locks]
        paths, changes = [fetch.tree(bundle) for bundle in bundles], ""
    else:
        paths, files, changes = lay_out(
            lock.read(arguments.lock), arguments.source, arguments.patches, arguments.watch_edits
        )
    if arguments.result:
        found = {"paths": paths, "files": files, "changes": changes}
        result = json.dumps(found, default=str, ensure_ascii=False)
        arguments.result.write_bytes(os.fsencode(result))
    else:
        print(*paths, sep="\n")


if __name__ == "__main__":
    errors.run(main)
