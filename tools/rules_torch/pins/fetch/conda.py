"""conda-forge's packages, located and unpacked by py-rattler."""

from __future__ import annotations

import errno
import importlib
import os
import shutil
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import files, transfer
from rules_torch.pins.fetch.download import download, join

_IMPORT_LOCK = threading.Lock()


def get(package: lock.Package) -> Path:
    """Return the store's copy of a package file."""

    def from_channel(destination: Path) -> None:
        channel = os.environ.get("RULES_TORCH_CONDA_CHANNEL")
        base = channel or _rattler().Channel("conda-forge").base_url
        transfer.copy(join(base, f"{package.subdir}/{package.file}"), destination, package.size)

    return download(package.file, package.sha256, package.size, from_channel)


def unpack(package: lock.Package, archive: Path, tree: Path, _: Callable[[str], bool]) -> None:
    """Unpack a package as it is. Installing it would write this machine's paths into its files."""
    streaming = _rattler().package_streaming
    try:
        if archive.suffix == ".conda":
            streaming.extract(archive, tree)
        else:
            with archive.open("rb") as stream:
                streaming.extract_tar_bz2(stream, str(tree))
    except Exception as error:  # py-rattler's exceptions have no common base.
        if shutil.disk_usage(tree).free < 1 << 20:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        raise Error(f"cannot unpack {archive}: {error}") from error
    licenses = tree / "info" / "licenses"
    if licenses.is_dir():
        files.merge(licenses, tree / "licenses" / package.name)
    shutil.rmtree(tree / "info", ignore_errors=True)


def _rattler() -> Any:
    """The running environment's py-rattler if it is loaded already, else the pinned one."""
    with _IMPORT_LOCK:
        if "rattler" not in sys.modules:
            sys.path.insert(0, str(fetch.tree(lock.named("bootstrap"))))
        importlib.import_module("rattler.package_streaming")
        return sys.modules["rattler"]
