"""One order for the version numbers of every registry."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rules_torch.errors import Error


def key(version: str) -> tuple[tuple[int, int, str], ...]:
    """Numbers compare as numbers, and a tail of letters (`1.0rc1`) comes before none (`1.0`)."""
    parts = re.findall(r"\d+|[a-z]+", version.lower())
    ranked = ((2, int(p), "") if p.isdigit() else (1 if p == "post" else -1, 0, p) for p in parts)
    return (*ranked, (0, 0, ""))


def in_series(version: str, series: str) -> bool:
    return not series or f"{version}.".startswith(f"{series}.")


def is_prerelease(version: str) -> bool:
    return bool(re.search(r"\d[.~]?(a|b|rc|alpha|beta|dev|pre)\d*$", version)) and (
        "git" not in version
    )


def missing(name: str, version: str, available: Iterable[str]) -> Error:
    """The error for a version that the registry lacks, with its nearest neighbours."""
    ordered = sorted(set(available), key=key)
    if not ordered:
        return Error(f"the registry has no usable file of {name}. Check the name in its recipe.")
    place = sum(key(other) < key(version) for other in ordered)
    nearest = ", ".join(ordered[max(0, place - 3) : place + 3])
    return Error(f"{name} has no version {version} in the registry. The nearest are {nearest}.")
