"""Source bundles: the same files from any of several origins, checked by one hash over them."""

from __future__ import annotations

import hashlib
import os
import shutil
from functools import partial
from pathlib import Path

from rules_torch.pins.fetch import archive, debian, files, progress, transfer
from rules_torch.pins.fetch.download import download, file_hash, obtain
from rules_torch.pins.fetch.transfer import UnavailableError
from rules_torch.pins.lock import Bundle, Origin

# Upstream's own Bazel files would split the tree into packages that the overlay cannot glob.
BAZEL_FILES = frozenset(
    {
        "BUILD",
        "BUILD.bazel",
        "MODULE.bazel",
        "REPO.bazel",
        "WORKSPACE",
        "WORKSPACE.bazel",
        "WORKSPACE.bzlmod",
    }
)


def content_hash(tree: Path) -> str:
    """A SHA-256 over the paths and contents of a tree's files, and the targets of its links.

    Modes, times and empty folders do not count: origins differ in them.
    """
    digest = hashlib.sha256()
    for name, entry in files.walk(tree):
        if entry.is_symlink():
            digest.update(os.fsencode(f"link\0{name}\0{os.readlink(entry)}\0"))
        elif entry.is_file():
            digest.update(os.fsencode(f"file\0{name}\0{file_hash(Path(entry))}\0"))
    return digest.hexdigest()


def unpack(bundle: Bundle, origin: Origin, file: Path, tree: Path) -> None:
    """Unpack the files that the bundle keeps. Its `sha256` is the `content_hash` of the result."""
    selected = files.selector(bundle.include, bundle.exclude)
    dropped = frozenset() if bundle.overlay == "own" else BAZEL_FILES

    def keep(name: str) -> bool:
        return selected(name) and name.rpartition("/")[2] not in dropped

    tree.mkdir(parents=True, exist_ok=True)
    with progress.filling(tree, f"unpacking {file.name}"):
        archive.extract(file, tree, origin.strip, keep)
    if not any(tree.iterdir()):
        raise UnavailableError(
            f"{file.name} has none of the included files under {origin.strip or '.'!r}"
        )


def fill(bundle: Bundle, tree: Path) -> None:
    """Unpack the first origin that gives the locked files. The store and mirror are asked first."""
    failures = []
    for online in (False, True):
        for origin in bundle.origins:
            try:
                _fill_from(bundle, origin, tree, online)
                return
            except UnavailableError as error:
                if online:
                    failures.append(str(error))
    raise UnavailableError("\n".join(failures))


def _fill_from(bundle: Bundle, origin: Origin, tree: Path, online: bool) -> None:
    expected = origin.content or bundle.sha256

    def unpack_and_check(file: Path) -> None:
        shutil.rmtree(tree)
        unpack(bundle, origin, file, tree)
        found = content_hash(tree)
        if found != expected:
            raise UnavailableError(
                f"the files of {file.name} have the hash {found}, but the lock says {expected}"
            )

    if origin.type == "url":
        # Forges generate archives on demand, and their bytes change. Only the files are pinned.
        get = partial(transfer.copy, origin.url) if online else None
        obtain(origin.file, bundle.sha256, 0, get, unpack_and_check)
    elif online:
        unpack_and_check(debian.get_origin(origin))
    else:
        unpack_and_check(download(origin.file, origin.sha256, origin.size, None))
