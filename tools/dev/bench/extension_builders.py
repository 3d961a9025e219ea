"""Who builds an extension: `rules-torch wheel`, or the project's setup.py with Ninja."""

from __future__ import annotations

import os
import shlex
import shutil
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
        self.name, self._stage, self._project = name, stage, project
        self._folder = stage.folder / project.name / name
        self._folder.mkdir()
        self.close()

    def prepare(self, combination: Combination) -> None:
        variant = _variant(combination)
        for bundle in variant.bundles():
            fetch.tree(bundle)
        pip_environments.create(variant.interpreter, packages.choose(variant, Needs()))

    def build(self, combination: Combination) -> measure.Cost:
        log = self._folder / f"execution-{combination.torch}-{combination.python}.log"
        command = [
            *(str(ROOT / "tools" / "command"), "wheel", str(self._project.root), f"--cuda={CUDA}"),
            *(f"--torch={combination.torch}", f"--python={combination.python}", "--"),
            *(f"--disk_cache={self._folder / 'cache'}", "--remote_cache=", "--remote_executor="),
            *(f"--jobs={self._stage.jobs}", f"--execution_log_compact_file={log}"),
        ]
        cost = measure.run([command], self._folder, os.environ, self._folder / "log")
        spawns = execution_log.read(log)
        jobs = estimate.of_bazel(spawns, lambda s: self._project.weigh(".parts/" in s.name))
        return self._project.whole(cost, jobs, self._stage.jobs)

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
        self.name, self._stage, self._project = name, stage, project
        self._launcher = [str(compiler_caches.program(launcher))] if launcher else []
        self._folder = stage.folder / project.name / name
        shutil.copytree(project.root, self._folder / "source", symlinks=True)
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
            "LDFLAGS": f"-L{toolkit}/targets/x86_64-linux/lib",
            "MAX_JOBS": str(self._stage.jobs),
            "PYTHONPATH": str(self._folder / "packages"),
            "PYTORCH_NVCC": shlex.join([*self._launcher, str(toolkit / "bin" / "nvcc")]),
            "TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES": "1",
        }

    def build(self, combination: Combination) -> measure.Cost:
        python, root = self._python(combination), self._folder / "source"
        shutil.rmtree(root / "build", ignore_errors=True)
        (self._folder / "packages").unlink(missing_ok=True)
        (self._folder / "packages").symlink_to(pip_environments.site_packages(python))
        command = [str(python), "setup.py", "bdist_wheel"]
        cost = measure.run([command], root, self._environment(), self._folder / "log")
        (log,) = root.glob("build/*/.ninja_log")
        kernels = {path.stem for path in root.rglob("*.cu")}
        lines = log.read_text(encoding="utf-8").splitlines()
        jobs = estimate.of_ninja(lines, lambda o: self._project.weigh(Path(o).stem in kernels))
        return self._project.whole(cost, jobs, self._stage.jobs)

    def close(self) -> None:
        compiler_caches.stop(self._folder)
