"""Finds the actions at which two builds start to differ."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rules_torch.formats.execution_log import Spawn


@dataclass(frozen=True)
class Difference:
    spawn: Spawn
    cause: str
    # The files that show it, by their paths from the execution root.
    files: tuple[str, ...] = ()


def differences(first: Sequence[Spawn], second: Sequence[Spawn]) -> list[Difference]:
    """The actions that differ though no action before them does, in the order that they ran."""
    twins = {spawn.name: spawn for spawn in second}
    found, spoiled = [], set[str]()
    for spawn in first:
        twin = twins.pop(spawn.name, None)
        outputs = _unequal(spawn.outputs, twin.outputs if twin else {})
        if twin is None:
            found.append(Difference(spawn, "ran only in the first build"))
        elif outputs:
            inputs = _unequal(spawn.inputs.flatten(), twin.inputs.flatten())
            if spoiled.isdisjoint(inputs):
                found.append(_explain(spawn, twin, inputs, outputs))
        spoiled.update(outputs)
    return found + [Difference(spawn, "ran only in the second build") for spawn in twins.values()]


def _explain(spawn: Spawn, twin: Spawn, inputs: list[str], outputs: list[str]) -> Difference:
    if inputs:
        return Difference(spawn, f"was given a different {inputs[0]}", tuple(inputs))
    for what, ours, theirs in (
        ("command line", spawn.arguments, twin.arguments),
        ("environment", _assignments(spawn), _assignments(twin)),
    ):
        if ours != theirs:
            changes = [line for line in difflib.ndiff(ours, theirs) if line[0] in "+-"]
            return Difference(spawn, f"had a different {what}: {' '.join(changes)}", tuple(outputs))
    return Difference(spawn, f"wrote a different {outputs[0]} from equal inputs", tuple(outputs))


def _assignments(spawn: Spawn) -> tuple[str, ...]:
    return tuple(f"{name}={value}" for name, value in sorted(spawn.environment.items()))


def _unequal(first: Mapping[str, str], second: Mapping[str, str]) -> list[str]:
    return sorted(path for path in {*first, *second} if first.get(path) != second.get(path))
