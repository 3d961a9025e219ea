"""What differs between two states."""

from __future__ import annotations

from dataclasses import dataclass

from rules_torch.pins.resolve import locks
from rules_torch.pins.resolve.locks import Lock
from rules_torch.pins.resolve.state import State


@dataclass(frozen=True)
class Pin:
    version: str
    size: int
    license: str
    sha256: str


@dataclass(frozen=True)
class Change:
    bundle: str
    package: str
    old: Pin | None
    new: Pin | None

    def __str__(self) -> str:
        name = self.bundle if self.package == self.bundle else f"{self.bundle}: {self.package}"
        old, new = (pin.version if pin else "none" for pin in (self.old, self.new))
        return f"{name} {old} -> {new}" if old != new else f"{name} {old}, other files"


def between(before: State, after: State) -> list[Change]:
    found = []
    for bundle in sorted(before.locks.keys() | after.locks.keys()):
        old, new = (_pins(bundle, state.locks.get(bundle)) for state in (before, after))
        found += [
            Change(bundle, name, old.get(name), new.get(name))
            for name in {**new, **old}
            if old.get(name) != new.get(name)
        ]
    return found


def _pins(bundle: str, item: Lock | None) -> dict[str, Pin]:
    entries: dict[str, Lock]
    if item and "origins" in item:
        size = max((origin.get("size", 0) for origin in item["origins"]), default=0)
        entries = {bundle: {**item, "size": size}}
    else:
        entries = locks.packages(item)
    return {
        name: Pin(e.get("version", ""), e.get("size", 0), e.get("license", ""), e.get("sha256", ""))
        for name, e in entries.items()
    }
