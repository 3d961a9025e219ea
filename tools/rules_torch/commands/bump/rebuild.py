"""Which actions a change runs again, from Bazel's action graphs before and after it.

An action runs when its command or the content of an input differs. So the graphs give bounds: the
actions that read a changed source must run, and those above them may. Nearly all of the gap lies
behind preprocessors, whose output seldom changes with a header. Running just those closes it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

PROBED = "Preprocess"


@dataclass(frozen=True, eq=False)
class Inputs:
    """Nested and shared, as Bazel's depsets are."""

    paths: tuple[str, ...] = ()
    children: tuple[Inputs, ...] = ()


@dataclass(frozen=True, eq=False)
class Action:
    mnemonic: str
    label: str
    key: str
    outputs: tuple[str, ...]
    inputs: Inputs
    is_command: bool  # Not one of the files and links that Bazel writes itself.


@dataclass(frozen=True)
class Graph:
    """The actions that some files need, by output path, and the sources that they read."""

    producers: Mapping[str, Action]
    sources: frozenset[str]

    @property
    def commands(self) -> set[Action]:
        return {action for action in self.producers.values() if action.is_command}

    def producers_of(self, paths: Iterable[str]) -> set[Action]:
        """The actions that wrote the files, which may lie inside generated folders."""
        names = {str(each) for path in map(PurePath, paths) for each in (path, *path.parents)}
        return {self.producers[name] for name in names & self.producers.keys()}


def parse(data: Mapping[str, Any], wanted: Iterable[str]) -> Graph:
    """Read `aquery --output=jsonproto`, keeping what the files `wanted` need."""
    fragments = {item["id"]: item for item in data.get("pathFragments", ())}
    sets = {item["id"]: item for item in data.get("depSetOfFiles", ())}
    labels = {item["id"]: item["label"] for item in data.get("targets", ())}

    @functools.cache
    def path(number: int) -> str:
        item = fragments[number]
        return f"{path(item['parentId'])}/{item['label']}" if "parentId" in item else item["label"]

    @functools.cache
    def inputs(number: int) -> Inputs:
        direct = tuple(files[each] for each in sets[number].get("directArtifactIds", ()))
        return Inputs(direct, tuple(map(inputs, sets[number].get("transitiveDepSetIds", ()))))

    files = {item["id"]: path(item["pathFragmentId"]) for item in data.get("artifacts", ())}
    everything: dict[str, Action] = {}
    for item in data.get("actions", ()):
        action = Action(
            mnemonic=item["mnemonic"],
            label=labels[item["targetId"]],
            key=item["actionKey"],
            outputs=tuple(files[each] for each in item.get("outputIds", ())),
            inputs=Inputs((), tuple(map(inputs, item.get("inputDepSetIds", ())))),
            is_command="arguments" in item,
        )
        everything |= dict.fromkeys(action.outputs, action)

    producers: dict[str, Action] = {}
    sources: set[str] = set()
    pending, seen = [Inputs(tuple(wanted))], set[Inputs]()
    while pending:
        if (current := pending.pop()) not in seen:
            seen.add(current)
            pending += current.children
            for name in current.paths:
                if producer := everything.get(name):
                    producers |= dict.fromkeys(producer.outputs, producer)
                    pending.append(producer.inputs)
                else:
                    sources.add(name)
    return Graph(producers, frozenset(sources))


def reruns(
    old: Graph, new: Graph, changed: Collection[str], differs: Callable[[Action], bool]
) -> set[Action]:
    """The commands of `new` that run after a build of `old`.

    Args:
        changed: The sources whose content differs.
        differs: Whether a command that runs again gives other output.
    """

    @functools.cache
    def names(inputs: Inputs) -> int:
        return hash((inputs.paths, tuple(map(names, inputs.children))))

    @functools.cache
    def is_dirty(inputs: Inputs) -> bool:
        return any(map(is_changed, inputs.paths)) or any(map(is_dirty, inputs.children))

    @functools.cache
    def runs(action: Action) -> bool:
        was = old.producers.get(action.outputs[0])
        if not was or was.key != action.key or is_dirty(action.inputs):
            return True
        reshaped = names(was.inputs) != names(action.inputs)
        return reshaped and _flatten(was.inputs) != _flatten(action.inputs)

    def is_changed(path: str) -> bool:
        action = new.producers.get(path)
        if not action:
            return path in changed
        return runs(action) and (not action.is_command or differs(action))

    return set(filter(runs, new.commands))


def _flatten(inputs: Inputs) -> set[str]:
    pending, seen = [inputs], {inputs}
    while pending:
        fresh = set(pending.pop().children) - seen
        seen |= fresh
        pending += fresh
    return {path for each in seen for path in each.paths}
