"""CMake with Ninja under a compiler cache, set up as well as it can be.

It gets our flags file by file, so a CPU object is the same in every variant. All variants share one
build tree, so the generators run once. All else that is generated costs it nothing.
"""

from __future__ import annotations

import re
from pathlib import Path

from dev.bench import cmake_project, compiler_caches, estimate, measure, workload
from dev.bench.stage import Stage, tree
from dev.bench.workload import Variant
from rules_torch.launcher import ROOT, environment, invoke


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


class Peer:
    """`name` is `ccache` or `sccache`."""

    def __init__(self, stage: Stage, name: str) -> None:
        self.name, self._stage = name, stage
        self._launcher = compiler_caches.program(name)
        self._folder = stage.folder / name
        self._clone = self._folder
        self._configured: Variant | None = None

    def clone(self, name: str) -> Path:
        """Move on to a new copy of PyTorch, and return it."""
        self._clone, self._configured = self._folder / name, None
        return self._stage.clone_source(self._clone / "pytorch")

    def _locate(self, path: str) -> str | None:
        roots = {
            workload.GENERATED: self._clone / "build" / "codegen",
            workload.OUTPUTS: self._folder / "headers",
            workload.SOURCE: self._clone / "pytorch",
            "external": self._stage.probe / "external",
        }
        return workload.locate(path, roots, invoke.workspace())

    def _write_project(self, variant: Variant) -> None:
        # All of them exist from the start, so that no variant has other include folders.
        for headers in self._stage.headers.values():
            for name in headers:
                (self._folder / "headers" / name).parent.mkdir(parents=True, exist_ok=True)
        for name, content in self._stage.headers[variant.cuda].items():
            _write_if_changed(self._folder / "headers" / name, content)
        files = {
            "CMakeLists.txt": cmake_project.top(variant.cuda != "cpu"),
            "sample/CMakeLists.txt": cmake_project.targets(
                self._stage.workloads[variant], self._locate
            ),
        }
        for name, text in files.items():
            _write_if_changed(self._clone / name, text.encode())

    def _configure(self, variant: Variant) -> measure.Command:
        settings: dict[str, str | Path] = {
            "CMAKE_C_COMPILER": self._stage.compiler("gcc"),
            "CMAKE_C_COMPILER_LAUNCHER": self._launcher,
            "CMAKE_CXX_COMPILER": self._stage.compiler(),
            "CMAKE_CXX_COMPILER_LAUNCHER": self._launcher,
            "GENERATOR_PYTHON": environment.python(
                "python-tools", ["pypi-generators"], [ROOT / "tools"]
            ),
        }
        if variant.cuda != "cpu":
            settings |= {
                "CMAKE_CUDA_ARCHITECTURES": "90",
                "CMAKE_CUDA_COMPILER": tree(f"{variant.cuda}-toolkit") / "bin" / "nvcc",
                "CMAKE_CUDA_COMPILER_LAUNCHER": self._launcher,
                "CMAKE_CUDA_HOST_COMPILER": self._stage.compiler(),
                "CMAKE_CUDA_RUNTIME_LIBRARY": "None",
            }
        return [
            *(tree("cmake") / "bin" / "cmake", "-S.", "-Bbuild", "-GNinja"),
            *(f"-D{name}={value}" for name, value in settings.items()),
        ]

    def build(self, variant: Variant, edited: str = "") -> measure.Cost:
        """Configure, if the variant is new, and build. Ninja finds an edit by itself."""
        self._write_project(variant)
        commands = [] if variant == self._configured else [self._configure(variant)]
        commands.append([tree("ninja") / "bin" / "ninja", "-Cbuild", f"-j{self._stage.jobs}"])
        self._configured = variant
        before = self._ninja_log()
        variables = compiler_caches.environment(self._folder, self._clone)
        cost = measure.run(commands, self._clone, variables, self._folder / "log")
        targets = self._stage.workloads[variant].targets
        weights = {f"{each.name}.dir": self._stage.weights[each.stratum] for each in targets}
        jobs = estimate.of_ninja(self._ninja_log() - before, lambda o: weights[Path(o).parts[2]])
        return estimate.scaled(cost, jobs, self._stage.jobs)

    def _ninja_log(self) -> set[str]:
        """Its lines without the files' times, which CMake has Ninja write anew."""
        logs = self._clone.glob("build/.ninja_log")
        lines = (line for log in logs for line in log.read_text(encoding="utf-8").splitlines())
        return {re.sub(r"^(\d+\t\d+\t)\d+", r"\1", line) for line in lines}

    def close(self) -> None:
        compiler_caches.stop(self._folder)
