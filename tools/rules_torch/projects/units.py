"""Preprocessed files, and the building of their objects by Bazel."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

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
    # The digest of its preprocessed text.
    text: str
    language: str
    flags: tuple[str, ...]
    codes: tuple[str, ...]
    arch_list: str
    rdc: bool
    memory_mb: int


class Builder:
    """`made` has the keys of what it has compiled, and `saved` the seconds of the rest."""

    def __init__(self, workspace: Workspace, variant: Variant, toolchain: Toolchain) -> None:
        self._workspace, self._variant, self._toolchain = workspace, variant, toolchain
        self.results = Results(workspace.results)
        self._failures: dict[str, bytes] = {}
        self._waiting: dict[str, Unit] = {}
        self._round = threading.Lock()
        self.made: set[str] = set()
        self.saved: dict[str, float] = {}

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
            (folder / f"{side}.{'i' if unit.language == 'c' else 'ii'}").write_bytes(content)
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

    def build(self, wanted: Iterable[Unit]) -> bool:
        """Whether all were built. The first failure stops the others."""
        units = {unit.name: unit for unit in wanted if unit.key not in self._failures}
        self._workspace.reset()
        text = "\n\n".join([_LOAD, *map(self._target, units.values())]) + "\n"
        (self._workspace.sources / "BUILD.bazel").write_bytes(os.fsencode(text))
        built = self._workspace.build("//:all", self._variant)
        spawns = defaultdict(list)
        for spawn in execution_log.read(self._workspace.execution_log):
            spawns[spawn.label.rpartition(":")[2]].append(spawn)
        for name, files in built.outputs.items():
            unit, own = units[name], spawns[name]
            self.results.put(unit.key, sum(s.work for s in own), self._joined(list(files.values())))
            self.saved[unit.key] = sum(spawn.work for spawn in own if spawn.cached)
            if any(s.mnemonic in ("Compile", "CudaDevice") and not s.cached for s in own):
                self.made.add(unit.key)
        if foreign := built.failures.keys() - units.keys():
            raise Error(
                f"Bazel cannot build {min(foreign)}. The whole log is {self._workspace.log}"
            )
        self._failures |= {units[name].key: said for name, said in built.failures.items()}
        return not built.failures

    def _target(self, unit: Unit) -> str:
        staged = sorted((self._workspace.staging / unit.text).iterdir())
        folder = self._workspace.sources / "units" / unit.name
        folder.mkdir(parents=True)
        for file in staged:
            os.link(file, folder / file.name)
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
        subprocess.run([self._toolchain.program("ld"), "-r", *objects, "-o", output], check=True)
        return output.read_bytes()
