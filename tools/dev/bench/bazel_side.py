"""Our side of the benchmark."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from dev.bench import estimate, measure, workload
from dev.bench.stage import TARGET, Stage
from dev.bench.workload import Variant
from rules_torch.commands.check_batches import graph
from rules_torch.commands.develop import edits
from rules_torch.formats import execution_log
from rules_torch.launcher import invoke


class Ours:
    """Bazel, with a disk cache that starts empty."""

    def __init__(self, stage: Stage, name: str) -> None:
        self.name, self._stage = name, stage
        self._folder = stage.folder / name
        self._clone = self._folder
        self._builds = itertools.count(1)

    def clone(self, name: str) -> Path:
        """Move on to new copies of the workspace and of PyTorch. Return the latter."""
        self.close()
        self._clone = self._folder / name
        invoke.copy_workspace(self._clone / "workspace")
        return self._stage.clone_source(self._clone / "pytorch")

    def _bazel(self, *arguments: str) -> measure.Cost:
        command = measure.bazel(self._clone / "output", *arguments)
        return measure.run([command], self._clone / "workspace", os.environ, self._folder / "log")

    def _objects(self, variant: Variant, edited: str) -> list[str]:
        work = self._stage.workloads[variant]
        if edited:
            return work.objects + work.alone[f"{workload.SOURCE}/{edited}"]
        return work.objects

    def build(self, variant: Variant, edited: str = "") -> measure.Cost:
        """Build, with the flags that develop mode gives an edited file."""
        log = self._folder / f"execution-{next(self._builds)}.log"
        cost = self._bazel(
            "build",
            TARGET,
            *graph.only(self._objects(variant, edited)),
            *variant.flags(),
            f"--execution_log_compact_file={log}",
            f"--profile={log.with_suffix('.profile.gz')}",
            *edits.flags([edited] if edited else []),
            edits.since_flag(0),
            f"--jobs={self._stage.jobs}",
            f"--repo_env=RULES_TORCH_SOURCE_PYTORCH={self._clone / 'pytorch'}",
            f"--disk_cache={self._folder / 'cache'}",
            "--remote_cache=",
            "--remote_executor=",
        )
        (outputs,) = (self._clone / "output" / "execroot").glob(f"*/{workload.OUTPUTS}")
        self._stage.keep_headers(variant, outputs)
        jobs = estimate.of_bazel(execution_log.read(log), lambda s: self._weight(variant, s))
        return estimate.scaled(cost, jobs, self._stage.jobs)

    def _weight(self, variant: Variant, spawn: execution_log.Spawn) -> float:
        strata = self._stage.workloads[variant].strata
        found = (name for stem, name in strata.items() if spawn.name.startswith(stem))
        return next((self._stage.weights[name] for name in found), 0)

    def close(self) -> None:
        if (self._clone / "output").exists():
            self._bazel("shutdown")
