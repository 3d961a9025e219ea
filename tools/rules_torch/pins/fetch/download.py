"""Files by SHA-256: from the store, else from the mirror, else from their registry."""

from __future__ import annotations

import hashlib
import os
import urllib.parse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rules_torch.pins.fetch import progress, store, transfer
from rules_torch.pins.fetch.transfer import UnavailableError

# Writes a file to the given path, or raises UnavailableError.
Getter = Callable[[Path], None]


def download(name: str, sha256: str, size: int, get: Getter | None) -> Path:
    """Return the store's copy of a file. With no `get`, only the store and mirror are asked."""

    def check(file: Path) -> None:
        found = file_hash(file)
        if found != sha256:
            raise UnavailableError(f"the file has SHA-256 {found}, but the lock says {sha256}")

    return obtain(name, sha256, size, get, check)


def obtain(
    name: str, key: str, size: int, get: Getter | None, check: Callable[[Path], None]
) -> Path:
    """Return the first copy that `check` accepts, and keep it in the store under `key`."""
    path = store.home() / "downloads" / key / name
    with store.staging(f"downloads-{key}") as staged:
        if path.is_file():
            try:
                check(path)
                return path
            except UnavailableError:
                path.unlink()
        places: list[tuple[str, Getter]] = [
            ("mirror", partial(transfer.copy, url, size=size)) for url in _mirror_urls(name, key)
        ]
        failures = []
        for place, getter in places + ([("origin", get)] if get else []):
            try:
                with progress.filling(staged, f"downloading {name}", size):
                    getter(staged / name)
                check(staged / name)
            except UnavailableError as error:
                failures.append(f"\n  {place}: {error}")
                continue
            (staged / name).chmod(0o644)
            store.publish(staged / name, path)
            return path
    raise UnavailableError(f"cannot get {name}:{''.join(failures)}")


def unpinned(name: str, get: Getter) -> Path:
    """Put a file whose hash is not known yet into the store. Its folder is named by its SHA-256."""
    with store.staging(f"unpinned-{hashlib.sha256(os.fsencode(name)).hexdigest()}") as staged:
        with progress.filling(staged, f"downloading {name}"):
            get(staged / name)
        return download(name, file_hash(staged / name), 0, partial(os.replace, staged / name))


def is_stored(name: str, key: str) -> bool:
    return (store.home() / "downloads" / key / name).is_file()


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """The hash of a file, in hexadecimal."""
    digest = hashlib.new(algorithm)
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def join(base: str, path: str) -> str:
    """The URL of `path` under `base`, which is a URL or a folder."""
    root = base if "://" in base else Path(base).expanduser().resolve().as_uri()
    return f"{root.rstrip('/')}/{urllib.parse.quote(path, safe='/+')}"


def _mirror_urls(name: str, key: str) -> list[str]:
    """A mirror is a copy of a store's downloads folder, or a flat folder of files."""
    mirror = os.environ.get("RULES_TORCH_MIRROR")
    return [join(mirror, f"{key}/{name}"), join(mirror, name)] if mirror else []
