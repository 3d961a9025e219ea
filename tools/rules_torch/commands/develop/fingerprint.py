"""Tells quickly that nothing behind an install has changed. It runs in Bazel's execution root."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path

# In the .dist-info folder of an install.
STATE = "develop.json"


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _stamps(path: str) -> Iterator[str]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return
    if not stat.S_ISDIR(status.st_mode):
        yield f"{path} {status.st_size} {status.st_ctime_ns}"
    elif path.startswith("bazel-out/"):
        for name in sorted(os.listdir(path)):
            yield from _stamps(f"{path}/{name}")


def of(description: Path, *settings: object) -> str:
    """A hash of a package's description, and of the state of each file that it names."""
    text = description.read_text(encoding="utf-8")
    stamps = [stamp for path in _texts(json.loads(text)) for stamp in _stamps(path)]
    return hashlib.sha256(repr([text, settings, stamps]).encode()).hexdigest()


def is_installed(fingerprint: str, site_packages: Path) -> bool:
    """Whether an install with this fingerprint is there, whole."""
    for path in site_packages.glob(f"*.dist-info/{STATE}"):
        state = json.loads(path.read_bytes())
        if state.get("fingerprint") == fingerprint:
            return all(os.path.lexists(f"{site_packages}/{name}") for name in state["files"])
    return False
