"""Files of Debian's archive: from this machine's mirror if it has one, else from the snapshots."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from rules_torch.pins.fetch import archive, transfer
from rules_torch.pins.fetch.download import download, join
from rules_torch.pins.fetch.transfer import UnavailableError
from rules_torch.pins.lock import Origin, Package

# It keeps every file that Debian has ever had, under its SHA-1. A mirror drops old versions.
SNAPSHOTS = "https://snapshot.debian.org"


def get(package: Package) -> Path:
    """Return the store's copy of a binary package."""
    return get_file(f"{package.subdir}/{package.file}", package.sha256, package.size, package.sha1)


def get_origin(origin: Origin) -> Path:
    return get_file(origin.path, origin.sha256, origin.size, origin.sha1)


def get_file(path: str, sha256: str, size: int, sha1: str = "") -> Path:
    """Return the store's copy of the archive's file `path` (pool/...)."""

    def from_archive(destination: Path) -> None:
        try:
            transfer.copy(join(mirror(), path), destination, size)
        except UnavailableError as first:
            if not sha1:
                raise
            try:
                transfer.copy(snapshot_url(sha1), destination, size)
            except UnavailableError as second:
                raise UnavailableError(f"{first}\n  snapshots: {second}") from second

    return download(path.rsplit("/", 1)[-1], sha256, size, from_archive)


def snapshot_url(sha1: str) -> str:
    return join(os.environ.get("RULES_TORCH_DEBIAN_SNAPSHOTS") or SNAPSHOTS, f"file/{sha1}")


def unpack(package: Package, file: Path, tree: Path, keep: Callable[[str], bool]) -> None:
    """Unpack a binary package's files, without those links that point into the host."""
    archive.extract(file, tree, keep=keep, drop_outward_links=True)


def mirror() -> str:
    """The URL of Debian's archive."""
    found = os.environ.get("RULES_TORCH_DEBIAN_MIRROR") or _apt_mirror()
    if not found:
        raise UnavailableError(
            "this machine's apt names no Debian mirror. Set RULES_TORCH_DEBIAN_MIRROR to one."
        )
    return found


@functools.cache
def _apt_mirror() -> str | None:
    if not shutil.which("apt-get"):
        return None
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    for uri, _, suite in (line.partition(" ") for line in dict.fromkeys(lines)):
        uris = [uri]
        if uri.startswith("mirror+file:"):  # A list of mirrors, as in Debian's cloud images.
            listed = Path(uri.partition(":")[2]).read_text().splitlines()
            uris = [line.split()[0] for line in listed if line.strip() and line[0] != "#"]
        for each in uris:
            if each.rstrip("/").endswith("/debian") and _is_debians(each, suite):
                return each
    return None


def _is_debians(uri: str, suite: str) -> bool:
    """Vendors call their folders `debian` too. Their list of packages says who they are."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            transfer.copy(join(uri, f"dists/{suite}/InRelease"), Path(folder, "InRelease"))
        except UnavailableError:
            return False
        return bool(re.search(rb"(?m)^Origin: Debian$", Path(folder, "InRelease").read_bytes()))
