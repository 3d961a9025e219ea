"""Bazel in a scratch clone, with an output base of its own and the machine's usual caches."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.commands.bump import rebuild
from rules_torch.errors import Error
from rules_torch.formats import execution_log
from rules_torch.launcher import ROOT, invoke
from rules_torch.pins.fetch import store
from rules_torch.pins.fetch.download import file_hash

_PROBE = "@rules_torch//tools/rules_torch:commands/bump/probe.bzl%probe"


class BuildError(Error):
    """Bazel failed. The message ends with what it said."""


@dataclass(frozen=True)
class Analysis:
    graph: rebuild.Graph
    outputs: Sequence[str]
    # Each source's file in the store, which never changes, or else its hash.
    sources: Mapping[str, Path | str]

    def changed_since(self, old: Analysis) -> set[str]:
        def digest(source: Path | str | None) -> str | None:
            return _digest(source) if isinstance(source, Path) else source

        moved = (name for name, source in self.sources.items() if source != old.sources.get(name))
        return {
            name for name in moved if digest(self.sources[name]) != digest(old.sources.get(name))
        }


class Builder:
    def __init__(self, workspace: Path, scratch: Path) -> None:
        self._workspace, self._scratch = workspace, scratch
        own = workspace / "tools" / "rules_torch"
        root = workspace if own.is_dir() else ROOT
        overrides = [f"--override_{kind}=rules_torch={ROOT}" for kind in ("repository", "module")]
        # In a clone, a relative path to rules_torch would lead nowhere.
        self._flags = [] if own.is_dir() else overrides
        self._output_base = scratch / "output_base"
        self._startup = invoke.command(f"--output_base={self._output_base}", root=root)

    def _run(self, command: str, *arguments: str) -> str:
        flags = [*self._flags, "--color=no", "--curses=no", "--noshow_progress"]
        result = subprocess.run(
            [*self._startup, command, *flags, *arguments],
            cwd=self._workspace,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if result.returncode == 8:
            raise KeyboardInterrupt
        if result.returncode:
            said = "\n".join(result.stderr.strip().splitlines()[-30:])
            raise BuildError(f"bazel {command} failed:\n{said}")
        return result.stdout

    def output(self, name: str) -> Path:
        """A file that was built."""
        return next((self._output_base / "execroot").glob("*/bazel-out")).parent / name

    def analyze(self, target: str, flags: Sequence[str]) -> Analysis:
        print(f"Analyzing {target}", file=sys.stderr)
        wanted = self._run("cquery", *flags, "--output=files", target).splitlines()
        text = self._run("aquery", *flags, "--output=jsonproto", f"deps({target})")
        graph = rebuild.parse(json.loads(text), wanted)
        trees = str((store.home() / "trees").resolve()) + os.sep
        sources: dict[str, Path | str] = {}
        for name in graph.sources:
            root = self._output_base if name.startswith("external/") else self._workspace
            path = os.path.realpath(root / name)
            sources[name] = Path(path) if path.startswith(trees) else _digest(Path(path))
        return Analysis(graph, wanted, sources)

    def build(self, target: str, flags: Sequence[str]) -> set[str]:
        """Return the outputs of the commands that were not up to date. A cache may serve them."""
        print(f"Building {target}", file=sys.stderr)
        log = self._scratch / "execution.log"
        self._run("build", *flags, f"--execution_log_compact_file={log}", target)
        return {name for spawn in execution_log.read(log) for name in spawn.outputs}

    def probe(
        self, target: str, flags: Sequence[str], actions: Collection[rebuild.Action]
    ) -> set[str]:
        """As `build`, for only the preprocessors of the targets that own `actions`."""
        if not actions:
            return set()
        labels = " ".join(sorted({action.label for action in actions}))
        aspect = [f"--aspects={_PROBE}", f"--aspects_parameters=probe_labels={labels}"]
        return self.build(target, [*flags, *aspect, "--output_groups=probe"])

    def digests(self, actions: Collection[rebuild.Action]) -> dict[str, str]:
        names = (name for action in actions for name in action.outputs)
        return {name: _digest(self.output(name)) for name in names}

    def close(self) -> None:
        if self._output_base.exists():
            command = [*self._startup, "clean", "--expunge"]
            subprocess.run(command, cwd=self._workspace, capture_output=True, check=False)


def _digest(path: Path) -> str:
    if path.is_dir():
        return repr([(entry.name, _digest(entry)) for entry in sorted(path.iterdir())])
    return file_hash(path) if path.is_file() else ""
