"""Preprocessed files, and the building of their objects by Bazel."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import zstandard

from rules_torch.errors import Error
from rules_torch.formats import execution_log
from rules_torch.launcher import scratch
from rules_torch.pins.variants import Variant
from rules_torch.projects import starlark_text
from rules_torch.projects.calls.context import FailedError
from rules_torch.projects.calls.results import Results
from rules_torch.projects.calls.steps import Reply
from rules_torch.projects.machine.toolchain import Toolchain
from rules_torch.projects.workspace import Workspace

_LOAD = 'load("@rules_torch//bazel/private/calls:defs.bzl", "gcc_call", "nvcc_call")'
# A build's calls come in bursts, and one Bazel command should get a whole burst.
_BURST_SECONDS = 0.3


@dataclass(frozen=True)
class Unit:
    """`key` stands for its object. `name` stays the same over edits, torches and Pythons."""

    key: str
    name: str
    shown: str
    # The digest of its preprocessed text, and the bytes of that.
    text: str
    size: int
    language: str
    flags: tuple[str, ...]
    codes: tuple[str, ...]
    arch_list: str
    rdc: bool
    memory_mb: int


@dataclass
class _Outcome:
    """Of one Bazel command, by keys. `saved` has every unit that is built."""

    made: set[str] = field(default_factory=set)
    saved: dict[str, float] = field(default_factory=dict)
    failures: dict[str, bytes] = field(default_factory=dict)


class Builder:
    """`made` has the keys of what it has compiled, and `saved` the seconds of the rest.

    `deferred` is what it leaves to `build_round`, and `seconds` how long its rounds have taken.
    """

    def __init__(self, workspace: Workspace, variant: Variant, toolchain: Toolchain) -> None:
        self._workspace, self._variant = workspace, variant
        self._kind = (toolchain.key, workspace.flags)
        # It outlasts the build's folder.
        self._linker = toolchain.program("ld").parent.resolve() / toolchain.program("ld").name
        self.results = Results(workspace.results)
        self._failures: dict[str, bytes] = {}
        self._waiting: dict[str, Unit] = {}
        self._round = threading.Lock()
        self.made: set[str] = set()
        self.saved: dict[str, float] = {}
        self.deferred: dict[str, Unit] = {}
        self.seconds = 0.0

    @property
    def is_waiting(self) -> bool:
        return bool(self.deferred) and not self.deferred.keys() & self._failures.keys()

    def result(self, unit: Unit) -> bytes | None:
        """Its object, if that is built. Raises FailedError if it could not be."""
        if unit.key in self._failures:
            raise FailedError(Reply(1, errors=self._failures[unit.key]))
        if not (found := self.results.get(unit.key)):
            return None
        if unit.key not in self.made:
            self.saved.setdefault(unit.key, found[0])
        return found[1]

    def keep(self, unit: Unit, content: bytes, seconds: float) -> None:
        self.results.put(unit.key, seconds, content)
        self.made.add(unit.key)

    def is_staged(self, unit: Unit) -> bool:
        return (self._workspace.staging / unit.text).is_dir()

    def stage(self, unit: Unit, sides: Mapping[str, bytes]) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._workspace.staging))
        for side, content in sides.items():
            # Those of all projects and combinations are here at once.
            packed = zstandard.ZstdCompressor(1).compress(content)
            (folder / f"{side}.{'i' if unit.language == 'c' else 'ii'}").write_bytes(packed)
        try:
            folder.rename(self._workspace.staging / unit.text)
        except OSError:
            scratch.remove(folder)
            if not self.is_staged(unit):
                raise

    def wait(self, unit: Unit) -> bytes:
        """Build it now, together with all others that are waited for."""
        self._waiting[unit.key] = unit
        with self._round:
            while not (content := self.result(unit)):
                time.sleep(_BURST_SECONDS)
                taken = [self._waiting.pop(key) for key in list(self._waiting)]
                self.build([unit, *taken])
        return content

    def build_round(self, builders: Sequence[Builder], keep_going: bool) -> None:
        """Build what one Bazel command can of all that is deferred, beginning with our own.

        A file has one name for all torches, so that they share its kernels. They take turns.
        """
        alike = [self, *(e for e in builders if e is not self and e._kind == self._kind)]
        units: dict[str, Unit] = {}
        for unit in (unit for each in alike for unit in each.deferred.values()):
            units.setdefault(unit.name, unit)
        print(f"Compiling {len(units)} file{'s' * (len(units) > 1)}", file=sys.stderr, flush=True)
        start = time.monotonic()
        outcome = self._compile(units.values(), keep_going)
        for each in alike:
            each._failures |= {k: v for k, v in outcome.failures.items() if k in each.deferred}
            finished = each.deferred.keys() & outcome.saved.keys()
            each.seconds += (time.monotonic() - start) * bool(finished)
            each.saved |= {key: outcome.saved[key] for key in finished}
            each.made |= finished & outcome.made
            outcome.made -= finished  # The others find it made.
            each.deferred = {k: v for k, v in each.deferred.items() if k not in finished}

    def build(self, wanted: Iterable[Unit]) -> bool:
        """Whether all were built. The first failure stops the others."""
        outcome = self._compile(wanted, keep_going=False)
        self.made |= outcome.made
        self.saved |= outcome.saved
        self._failures |= outcome.failures
        return not outcome.failures

    def _compile(self, wanted: Iterable[Unit], keep_going: bool) -> _Outcome:
        outcome = _Outcome()
        units = {unit.name: unit for unit in wanted if unit.key not in self._failures}
        while units and (keep_going or not outcome.failures):
            self._workspace.reset()
            self._run_bazel(
                {name: units.pop(name) for name in self._fit(units)}, keep_going, outcome
            )
        return outcome

    def _fit(self, units: Mapping[str, Unit]) -> list[str]:
        """The first few, whose texts take at most half of the free disk. PyTorch's are 8 GB."""
        room = shutil.disk_usage(self._workspace.sources).free // 2
        sizes = itertools.accumulate(unit.size for unit in units.values())
        return list(units)[: max(1, sum(size <= room for size in sizes))]

    def _run_bazel(self, units: Mapping[str, Unit], keep_going: bool, outcome: _Outcome) -> None:
        text = "\n\n".join([_LOAD, *map(self._target, units.values())]) + "\n"
        (self._workspace.sources / "BUILD.bazel").write_bytes(os.fsencode(text))
        built = self._workspace.build("//:all", self._variant, keep_going)
        spawns = defaultdict(list)
        for spawn in execution_log.read(self._workspace.execution_log):
            spawns[spawn.label.rpartition(":")[2]].append(spawn)
        for name, files in built.outputs.items():
            unit, own = units[name], spawns[name]
            self.results.put(unit.key, sum(s.work for s in own), self._joined(list(files.values())))
            outcome.saved[unit.key] = sum(spawn.work for spawn in own if spawn.cached)
            if any(s.mnemonic in ("Compile", "CudaDevice") and not s.cached for s in own):
                outcome.made.add(unit.key)
        if foreign := built.failures.keys() - units.keys():
            raise Error(
                f"Bazel cannot build {min(foreign)}. The whole log is {self._workspace.bazel_log}"
            )
        outcome.failures |= {units[name].key: said for name, said in built.failures.items()}

    def _target(self, unit: Unit) -> str:
        staged = sorted((self._workspace.staging / unit.text).iterdir())
        folder = self._workspace.sources / "units" / unit.name
        folder.mkdir(parents=True)
        for file in staged:
            (folder / file.name).write_bytes(zstandard.decompress(file.read_bytes()))
        arguments = {
            "name": unit.name,
            "srcs": [f"units/{unit.name}/{file.name}" for file in staged],
            "flags": unit.flags,
            "memory_mb": unit.memory_mb,
            "shown": unit.shown,
        }
        if unit.language != "cu":
            return starlark_text.call("gcc_call", arguments)
        stem = unit.name.rpartition("-")[0]
        more = {"arch_list": unit.arch_list, "codes": unit.codes, "rdc": unit.rdc, "stem": stem}
        return starlark_text.call("nvcc_call", arguments | more)

    def _joined(self, objects: Sequence[Path]) -> bytes:
        """The rules keep a file's GPU code apart from its host code."""
        if len(objects) == 1:
            return objects[0].read_bytes()
        output = self._workspace.staging / "joined.o"
        subprocess.run([self._linker, "-r", *objects, "-o", output], check=True)
        return output.read_bytes()
