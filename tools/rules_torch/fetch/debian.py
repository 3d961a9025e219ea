"""Files of Debian's archive, from the mirror that this machine's apt uses."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from pathlib import Path

from rules_torch.fetch import archive, transfer
from rules_torch.fetch.download import download, join
from rules_torch.fetch.transfer import UnavailableError
from rules_torch.lock import Package


def get(package: Package) -> Path:
    """Return the store's copy of a binary package."""
    return get_file(f"{package.subdir}/{package.file}", package.sha256, package.size)


def get_file(path: str, sha256: str, size: int) -> Path:
    """Return the store's copy of the archive's file `path` (pool/...)."""

    def from_archive(destination: Path) -> None:
        transfer.copy(join(mirror(), path), destination, size)

    return download(path.rsplit("/", 1)[-1], sha256, size, from_archive)


def unpack(package: Package, file: Path, tree: Path) -> None:
    """Unpack a binary package's files, without those links that point into the host."""
    archive.extract(file, tree, drop_outward_links=True)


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
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    uris = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    for uri in uris:
        if uri.startswith("mirror+file:"):  # A list of mirrors, as in Debian's cloud images.
            lines = Path(uri.partition(":")[2]).read_text().splitlines()
            uris.extend(line.split()[0] for line in lines if line.strip() and line[0] != "#")
    debian = (uri for uri in uris if uri.rstrip("/").endswith("/debian"))
    return next((uri for uri in debian if "/linux/" not in uri), None)
