"""Copies of the pinned files, in the layout that RULES_TORCH_MIRROR reads."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import conda, debian, files, pypi, source, store
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.fetch.transfer import UnavailableError
from rules_torch.pins.lock import Bundle

_GETTERS = {"conda": conda.get, "debian": debian.get, "pypi": pypi.get}


def copy(bundles: Iterable[Bundle], folder: Path) -> list[Path]:
    """Return the folder's files. Good copies stay, so that a second run finishes a broken one."""
    paths: dict[Path, None] = {}
    failures = []
    for bundle in bundles:
        try:
            paths |= dict.fromkeys(_copy_bundle(bundle, folder))
        except UnavailableError as error:
            failures.append(f"{bundle.name}: {error}")
        except OSError as error:
            raise Error(f"cannot write to {folder}: {error}. Choose another folder.") from None
    if failures:
        raise Error("\n".join([f"{folder} is not complete. Run this again for:", *failures]))
    return list(paths)


def _copy_bundle(bundle: Bundle, folder: Path) -> Iterator[Path]:
    for package in bundle.packages:
        get = partial(_GETTERS[bundle.kind], package)
        yield _copy_file(get, package.sha256, folder / package.sha256 / package.file)
    if bundle.kind == "source":
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "tree").mkdir()
            source.fill(bundle, Path(scratch, "tree"))  # This leaves a good archive in the store.
        for origin in bundle.origins:
            name = Path(origin.sha256 or bundle.sha256, origin.file)
            if (file := store.home() / "downloads" / name).is_file():
                yield _copy_file(file.absolute, origin.sha256 or file_hash(file), folder / name)


def _copy_file(get: Callable[[], Path], sha256: str, path: Path) -> Path:
    if not path.is_file() or file_hash(path) != sha256:
        files.publish(get(), path)
    return path
