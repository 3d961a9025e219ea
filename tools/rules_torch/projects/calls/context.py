"""What the answers to one run's calls share, and what they leave on record."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from rules_torch.launcher import ROOT
from rules_torch.pins.fetch import store
from rules_torch.projects.calls.reads import Index
from rules_torch.projects.calls.results import Results
from rules_torch.projects.calls.steps import Reply
from rules_torch.projects.calls.tools import Tools
from rules_torch.projects.machine import cuda
from rules_torch.projects.machine.layout import Machine
from rules_torch.projects.needs import LackingError, Needs

NOT_OURS = "which belongs to this machine, and nothing of this machine reaches a build"


class FailedError(Exception):
    """A call fails. That is the project's to deal with: it may have been a test."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self.reply = reply


class Files(Protocol):
    """The source that a build runs in. See `copies.Copy`."""

    top: Path

    def beside(self, path: Path) -> Path | None: ...

    def is_original(self, path: Path) -> bool: ...


@dataclass
class Context:
    machine: Machine
    copy: Files
    index: Index
    results: Results
    given: Mapping[Path, str] = field(default_factory=dict)
    started: int = field(default_factory=time.time_ns)
    imports_torch: bool = False

    def __post_init__(self) -> None:
        root, self._store = self.machine.root, store.home().resolve()
        names = {
            **self.given,
            root: "",
            root / "shared": "",
            self.copy.top: "",
            self.machine.site_packages: "site-packages/",
            self._store: "store/",
        }
        self.tools = Tools(self.machine, {f"{path}/": name for path, name in names.items()})
        self._real: dict[str, str] = {}
        self._pinned = tuple(f"{each}/" for each in (self._store, ROOT.resolve() / "toolchains"))

    def is_ours(self, path: Path) -> bool:
        """Whether a build may read it. One that lies beside the project is copied first."""
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self.machine.root) or f"{real}/".startswith(self._pinned):
            return True
        # One that no compile looks into may be large, such as a cache.
        if folder := next(filter(real.is_relative_to, self.given), None):
            self.index.add(folder)
            return True
        if path.is_relative_to(self.machine.root):
            self.want_copy(real)
        # Some builds write their tests to a fixed place, such as /tmp/test.c.
        return real.exists() and real.stat().st_mtime_ns >= self.started

    def want_copy(self, real: Path) -> None:
        """End the run if a path is one of the user's that the build reaches through a link."""
        if beside := self.copy.beside(real):
            raise LackingError(Needs(paths=frozenset([beside])))

    def own_files(self, names: Iterable[str], cwd: Path) -> list[str]:
        """Those of a call's inputs that are not in the store. Refuses any of this machine's."""
        found, root = [], f"{self.machine.root}/"
        for name in names:
            folder, base = os.path.split(os.path.join(cwd, name))
            if folder not in self._real:
                self._real[folder] = os.path.realpath(folder)
            if (path := os.path.join(self._real[folder], base)).startswith(self._pinned):
                continue
            if path.startswith(root) and not os.path.islink(path):
                found.append(path)
            elif not self.is_ours(Path(folder, base)):
                fix = "Copy it into the project, or name its Python package with --with."
                message = f"rules-torch: error: this reads {path}, {NOT_OURS}. {fix}\n"
                raise FailedError(Reply(1, errors=os.fsencode(message)))
            elif not os.path.realpath(path).startswith(self._pinned):
                found.append(path)
        return found

    def want_libraries(self, text: bytes | None = None) -> None:
        """End the run if it lacks one of NVIDIA's libraries that a text names, or else any."""
        lacking = cuda.on_demand(self.machine.variant).difference(self.machine.libraries)
        if wanted := lacking if text is None else cuda.named_in(text, lacking):
            raise LackingError(Needs(libraries=wanted))
