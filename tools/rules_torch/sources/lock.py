"""Pins as the plain data of a lock file. The key of each is the text of its spec."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any

from rules_torch.errors import Error
from rules_torch.sources.git import Commit
from rules_torch.sources.source import Archive, Pin, Source
from rules_torch.sources.spec import Spec

_COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"


def entries(sources: Iterable[Source]) -> dict[str, dict[str, Any]]:
    """For JSON. It holds no login, and no address but those that were typed."""
    found: dict[str, dict[str, Any]] = {}
    for source in sorted(sources, key=lambda source: source.spec.text):
        if isinstance(source.pin, Commit):
            tags = [" ".join(tag) for tag in source.pin.tags]
            found[source.spec.text] = {"commit": source.pin.commit, "tags": tags}
        elif source.pin:
            found[source.spec.text] = dataclasses.asdict(source.pin)
    return found


def pin_of(spec: Spec, locked: Mapping[str, Any]) -> Pin | None:
    """What `entries` has written for a spec, if anything."""
    if spec.text not in locked:
        return None
    entry = locked[spec.text]
    try:
        if spec.is_git:
            tags = (_checked(tag, rf"\S+ ({_COMMIT})").partition(" ") for tag in entry["tags"])
            return Commit(_checked(entry["commit"], _COMMIT), tuple(tag[::2] for tag in tags))
        return Archive(
            _checked(entry["file"], r"(?!\.+$)[^/\0]+"),
            _checked(entry["sha256"], r"[0-9a-f]{64}"),
            _checked(entry["version"], r"\S*"),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise Error(
            f"the lock's entry for {spec.text} is damaged at {error}. "
            "Restore it from version control, or remove it to pin that source anew."
        ) from None


def _checked(text: str, pattern: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(repr(text))
    return text
