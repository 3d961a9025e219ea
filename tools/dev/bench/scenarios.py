"""The builds of PyTorch that each contender goes through, and the scenarios that they add up to."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from dev.bench.estimate import unscaled
from dev.bench.measure import Cost
from dev.bench.workload import Variant

FIRST = Variant()
MORE_ARCHS = replace(FIRST, archs=("8.0", "8.6", "9.0"))

_EDITS = 3


class Contender(Protocol):
    name: str

    def clone(self, name: str) -> Path: ...

    def build(self, variant: Variant, edited: str = "") -> Cost: ...

    def close(self) -> None: ...


def _append(path: Path, text: str) -> None:
    content = path.read_text(encoding="utf-8")
    path.unlink()  # It may be a hard link into the store.
    path.write_text(content + text, encoding="utf-8")


def run(contender: Contender, edited: str, wanted: Set[str]) -> Iterator[tuple[str, Cost]]:
    """Yield the costs of the scenarios in `wanted`, and of those that they start from.

    `edited` is a source file's path in PyTorch's tree.
    """
    source = contender.clone("first")
    yield "cold", contender.build(FIRST)
    if "fresh-clone" in wanted:
        source = contender.clone("second")
        yield "fresh-clone", contender.build(FIRST)
    edits: list[Cost] = []
    if wanted & {"first-edit", "edit"}:
        for number in range(1 + _EDITS):
            _append(source / edited, f"int edit_{number}() {{ return {number}; }}\n")
            edits.append(unscaled(contender.build(FIRST, edited)))
        yield "first-edit", edits[0]
        yield "edit", sorted(edits[1:], key=lambda cost: cost.wall_seconds)[_EDITS // 2]
    if "add-arch" in wanted:
        yield "add-arch", contender.build(MORE_ARCHS, edited if edits else "")


def variants(wanted: Set[str]) -> list[Variant]:
    """The variants that `run` builds."""
    return [FIRST, MORE_ARCHS] if "add-arch" in wanted else [FIRST]
