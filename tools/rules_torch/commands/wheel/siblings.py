"""Gives a project's build the other projects of its set, in place of the package index's."""

from __future__ import annotations

import os
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from rules_torch.commands.wheel.tasks import Plan, State, Task
from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins.lock import Bundle, Package, named
from rules_torch.pins.variants import NO_TORCH
from rules_torch.projects.needs import LackingError, Needs
from rules_torch.sources.lock_file import Lock


class NotYetError(Exception):
    """A build needs the wheel of a task that has not ended."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.row)
        self.task = task


def _key(name: str, task: Task, torch: str = "") -> tuple[str, ...]:
    variant = task.variant
    torch = torch or variant.torch.name
    return canonicalize_name(name), torch, variant.cuda, variant.python, variant.platform


def _requirements(wheel: Path, extras: set[str], python: Bundle) -> list[Requirement]:
    with zipfile.ZipFile(wheel) as archive:
        names = (n for n in archive.namelist() if n.partition(".dist-info")[2] == "/METADATA")
        fields = BytesHeaderParser().parsebytes(archive.read(min(names, key=len)))
    series = python.version.rpartition(".")[0]
    markers = {"python_full_version": python.version, "python_version": series}
    found = []
    for each in map(Requirement, fields.get_all("Requires-Dist", [])):
        marker, each.marker = each.marker, None
        if not marker or any(marker.evaluate(markers | {"extra": e}) for e in ("", *extras)):
            found.append(each)
    return found


class Siblings:
    """`wheels` has those of the tasks that have ended, also where nothing was compiled."""

    def __init__(self, plan: Plan, lock: Lock) -> None:
        self._lock = lock
        # Every build has these, and requirements files often list them too.
        self._pinned = {canonicalize_name(each.name) for each in named("pypi-setup").packages}
        self._tasks = {_key(task.name, task): task for task in plan.tasks}
        self._failed = {
            row.spec.name for row in plan.rows if row.spec and row.state is State.FAILED
        }
        self._from_index: dict[tuple[str, ...], list[Task]] = defaultdict(list)
        self.wheels: dict[Task, Path] = {}

    def learn(self, task: Task, wheel: str) -> None:
        """Note the name of a project that only its build could tell."""
        name = parse_wheel_filename(wheel)[0]
        self._tasks.setdefault(_key(name, task), task)
        if early := [each for each in self._from_index[_key(name, task)] if each is not task]:
            raise Error(
                f"{early[0].row.label} needs {name}, and got the package index's, since only this "
                f"project's build tells its name. Put {task.spec.text} first among the sources."
            )

    def _wheel(self, name: str, user: Task) -> Path | None:
        task = self._tasks.get(_key(name, user)) or self._tasks.get(_key(name, user, NO_TORCH.name))
        if task is user or name in self._pinned or not (task or name in self._failed):
            return None
        if task and not task.row.state:
            raise NotYetError(task)
        if not task or task not in self.wheels:
            raise Error(f"its build needs {name}, which has failed. Mend that first.")
        return self.wheels[task]

    def resolve(self, user: Task, python: Bundle, requirements: Sequence[str]) -> list[Package]:
        """pip is asked for the others' requirements and not for them, so no lock holds a result."""
        asked = [text for text in requirements if os.path.isabs(text)]
        left = [Requirement(text) for text in requirements if text not in asked]
        has_torch = bool(asked) or any(each.name == "torch" for each in left)
        ours: dict[str, Package] = {}
        seen: set[str] = set()
        while True:
            while left:
                if (text := str(wanted := left.pop())) in seen:
                    continue
                seen.add(text)
                name = canonicalize_name(wanted.name)
                if name == "torch" and not has_torch:
                    raise LackingError(Needs(real_torch=True))
                if wheel := self._wheel(name, user):
                    ours[name] = _package(wheel, wanted)
                    left += _requirements(wheel, wanted.extras, python)
                else:
                    asked.append(text)
            found = self._lock.packages(user.spec, python, sorted(asked))
            others = [each for each in found if canonicalize_name(each.name) not in ours]
            # A package of the index may need one of the set.
            left = [Requirement(each.name) for each in others if self._wheel(each.name, user)]
            if not left:
                for each in others:
                    self._from_index[_key(each.name, user)].append(user)
                return [*others, *ours.values()]


def _package(wheel: Path, wanted: Requirement) -> Package:
    name, version, _, _ = parse_wheel_filename(wheel.name)
    if not wanted.specifier.contains(version, prereleases=True):
        raise Error(
            f"its build needs {wanted}, and the set has {name} {version}. Change that source's "
            "version, or build the two separately."
        )
    return Package(name, str(version), wheel.name, pip_environments.stored(wheel).parent.name, 0)
