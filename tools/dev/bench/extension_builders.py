"""Who builds an extension: `rules-torch wheel`, or the project's setup.py with Ninja."""

from __future__ import annotations

import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from dev.bench import compiler_caches, estimate, measure
from dev.bench.extensions import CUDA, Combination, Project
from dev.bench.stage import Stage, tree
from rules_torch.formats import execution_log
from rules_torch.launcher import ROOT, pip_environments
from rules_torch.pins import fetch, variants
from rules_torch.pins.variants import Variant
from rules_torch.projects import workspace
from rules_torch.projects.machine import packages
from rules_torch.projects.needs import Needs


def _variant(combination: Combination) -> Variant:
    known = variants.load()
    return Variant(known, known.torches[combination.torch], CUDA, combination.python)


class WheelCommand:
    """With a new Bazel server, and a disk cache that starts empty."""

    def __init__(self, stage: Stage, project: Project, name: str) -> None:
        self.name = name
        self._folder = stage.folder / project.name / name
        self.source = shutil.copytree(project.root, self._folder / "source", symlinks=True)
        self.close()

    def prepare(self, combination: Combination) -> None:
        variant = _variant(combination)
        for bundle in variant.bundles():
            fetch.tree(bundle)
        pip_environments.create(variant.interpreter, packages.choose(variant, Needs()))

    def build(self, combination: Combination) -> measure.Cost:
        log = self._folder / "execution.log"
        log.unlink(missing_ok=True)
        command = [
            *(str(ROOT / "tools" / "command"), "wheel", str(self.source), f"--cuda={CUDA}"),
            *(f"--torch={combination.torch}", f"--python={combination.python}"),
            *(f"--archs={','.join(combination.archs)}", "--env=FORCE_CUDA=1", "--"),
            *(f"--disk_cache={self._folder / 'cache'}", "--remote_cache=", "--remote_executor="),
            f"--execution_log_compact_file={log}",
        ]
        cost = measure.run([command], self._folder, os.environ, self._folder / "log")
        # A build that has all its results starts no Bazel.
        chain = estimate.chain_of_bazel(execution_log.read(log) if log.exists() else [])
        return replace(estimate.unscaled(cost), chain_seconds=chain)

    def close(self) -> None:
        """Remove what the command keeps between its runs."""
        with workspace.take(self._folder, []) as kept:
            if (kept.folder / "bazel").exists():
                clean = measure.bazel(kept.folder / "bazel", "clean", "--expunge")
                measure.run([clean], kept.sources, os.environ, self._folder / "log")


class SetupPy:
    """`launcher` is `ccache`, `sccache` or empty.

    The sources and each torch appear at one path, so that the cache hits in the next build.
    """

    def __init__(self, stage: Stage, project: Project, name: str, launcher: str) -> None:
        self.name, self._stage = name, stage
        self._last: Combination | None = None
        self._launcher = [str(compiler_caches.program(launcher))] if launcher else []
        self._folder = stage.folder / project.name / name
        self.source = shutil.copytree(project.root, self._folder / "source", symlinks=True)
        # torch takes CXX for one word.
        compiler = shlex.join([*self._launcher, str(stage.compiler())])
        (self._folder / "g++").write_text(f'#!/bin/sh\nexec {compiler} "$@"\n', encoding="utf-8")
        (self._folder / "g++").chmod(0o755)

    def _python(self, combination: Combination) -> Path:
        variant = _variant(combination)
        chosen = packages.choose(variant, Needs(real_torch=True))
        return pip_environments.create(variant.interpreter, chosen)

    def prepare(self, combination: Combination) -> None:
        # As pip does on installing it, this compiles the bytecode.
        command = [str(self._python(combination)), "-c", "import torch.utils.cpp_extension"]
        measure.run([command], self._folder, {}, self._folder / "log")

    def _environment(self) -> dict[str, str]:
        toolkit = tree(f"{CUDA}-toolkit")
        libraries = (tree(f"{CUDA}-{n}") for n in ("cublas", "curand", "cusolver", "cusparse"))
        includes = [toolkit / "targets/x86_64-linux/include"]
        includes += [folder for library in libraries for folder in library.rglob("include")]
        return compiler_caches.environment(self._folder, self._folder) | {
            "CAUSAL_CONV1D_FORCE_BUILD": "TRUE",
            "CC": str(self._stage.compiler("gcc")),
            "CPATH": os.pathsep.join(map(str, includes)),
            "CUDA_HOME": str(toolkit),
            "CXX": str(self._folder / "g++"),
            "FLASH_ATTENTION_FORCE_BUILD": "TRUE",
            "FORCE_CUDA": "1",
            "LDFLAGS": f"-L{toolkit}/targets/x86_64-linux/lib",
            "MAX_JOBS": str(self._stage.jobs),
            # With its own four, flash-attn needs over 10 GB for each job.
            "NVCC_THREADS": "2",
            "PYTHONPATH": str(self._folder / "packages"),
            "PYTORCH_NVCC": shlex.join([*self._launcher, str(toolkit / "bin" / "nvcc")]),
            "TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES": "1",
        }

    def build(self, combination: Combination) -> measure.Cost:
        python = self._python(combination)
        if combination != self._last:
            shutil.rmtree(self.source / "build", ignore_errors=True)
        self._last = combination
        (self._folder / "packages").unlink(missing_ok=True)
        (self._folder / "packages").symlink_to(pip_environments.site_packages(python))
        command = [str(python), "setup.py", "bdist_wheel"]
        variables = self._environment() | {"TORCH_CUDA_ARCH_LIST": ";".join(combination.archs)}
        cost = measure.run([command], self.source, variables, self._folder / "log")
        logs = self.source.glob("build/**/.ninja_log")
        lines = (line for log in logs for line in log.read_text(encoding="utf-8").splitlines())
        return replace(estimate.unscaled(cost), chain_seconds=estimate.chain_of_ninja(lines))

    def close(self) -> None:
        compiler_caches.stop(self._folder)
