"""A workspace's manifest and locks, in memory, and the all-or-nothing write of a change."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins import lock
from rules_torch.pins.manifest.document import Document
from rules_torch.pins.manifest.model import Manifest
from rules_torch.pins.resolve import locks
from rules_torch.pins.resolve.locks import Lock

OUR_MANIFEST = lock.LOCKS.parent / "manifest.toml"

# The new content of files. None removes one.
Files = Mapping[Path, bytes | None]


@dataclass(frozen=True)
class State:
    manifest: Manifest
    locks: Mapping[str, Lock]

    @property
    def path(self) -> Path:
        return self.manifest.layers[-1].path

    @property
    def lock_folders(self) -> list[Path]:
        return [layer.path.parent / "locks" for layer in self.manifest.layers]

    def package_names(self) -> list[str]:
        return sorted({name for item in self.locks.values() for name in locks.packages(item)})


def load(path: Path, base: Path | None = None) -> State:
    """Read the manifest `path`. With a `base`, it holds only what differs, and may be absent."""
    layers = [Document.read(base)] if base else []
    layers.append(Document(path, b"") if base and not path.exists() else Document.read(path))
    manifest = Manifest(layers)
    if not manifest.wants:  # Locking it would remove every lock.
        raise Error(f"{path} wants nothing. Restore it from version control.")
    files = {
        file.stem: file
        for layer in layers
        for file in sorted((layer.path.parent / "locks").glob("*.json"))
    }
    return State(manifest, {name: locks.read(file) or {} for name, file in files.items()})


def files_of(state: State) -> Files:
    """The files that differ between the disk and `state`."""
    *inherited, own = state.lock_folders
    wanted: dict[Path, bytes | None] = dict.fromkeys(sorted(own.glob("*.json")))
    for name, item in state.locks.items():
        path = own / f"{name}.json"
        if any(locks.read(folder / path.name) == item for folder in inherited):
            continue
        wanted[path] = _content(path) if (locks.read(path) or {}) == item else locks.dumps(item)
    for document in (state.manifest.layers[-1], *state.manifest.extra_recipes):
        wanted[document.path] = document.to_bytes() or _content(document.path)
    return {path: data for path, data in wanted.items() if data != _content(path)}


def snapshot(files: Files) -> Files:
    """What undoes writing `files`."""
    return {path: _content(path) for path in files}


def write(files: Files) -> None:
    """Write all files or none. Signals wait until the renames are done."""
    before = snapshot(files)
    staged = {path: path.resolve().with_name(f".{path.name}.new") for path in files}
    with _signals_deferred():
        done: list[Path] = []
        try:
            for path, data in files.items():
                if data is not None:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    staged[path].write_bytes(data)
                    if path.exists():
                        staged[path].chmod(path.stat().st_mode)
            for path, data in files.items():
                if data is None:
                    path.unlink(missing_ok=True)
                else:
                    os.replace(staged[path], path.resolve())
                done.append(path)
        except OSError as error:
            for undone in done:
                if (old := before[undone]) is None:
                    undone.unlink(missing_ok=True)
                else:
                    undone.write_bytes(old)
            raise Error(f"cannot write {path}: {error.strerror}. No file was changed.") from None
        finally:
            for temporary in staged.values():
                with contextlib.suppress(OSError):
                    temporary.unlink()


@contextlib.contextmanager
def _signals_deferred() -> Iterator[None]:
    """By handlers, as a signal mask would not cover the threads of py-rattler."""
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda arrived, _: caught.append(arrived))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for arrived in caught[:1]:
            signal.raise_signal(arrived)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
