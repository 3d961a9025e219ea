"""CMake with Ninja under a compiler cache, set up as well as it can be.

It gets our flags file by file, so a CPU object is the same in every variant. All variants share one
build tree, so the generators run once. The dependencies' generated headers cost it nothing.
"""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from dev.bench import cmake_project, measure, workload
from dev.bench.stage import Stage, tree
from dev.bench.workload import Variant
from rules_torch.actions.nvcc.unit import MALLOC_SETTINGS
from rules_torch.launcher import ROOT, environment, invoke

_BATCH_SIZE = 12


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


class Peer:
    """`launcher` is `ccache` or `sccache`."""

    def __init__(self, stage: Stage, name: str, launcher: str, unity: bool = False) -> None:
        self.name, self._stage, self._unity = name, stage, unity
        self._launcher = tree(launcher) / "bin" / launcher
        self._folder = stage.folder / name
        self._clone = self._folder
        self._configured: Variant | None = None

    def clone(self, name: str) -> Path:
        """Move on to a new copy of PyTorch, and return it."""
        self._clone, self._configured = self._folder / name, None
        return self._stage.clone_source(self._clone / "pytorch")

    def _environment(self) -> dict[str, str]:
        return {
            **MALLOC_SETTINGS,
            "PATH": f"{tree('ninja') / 'bin'}:{os.defpath}",
            "HOME": str(self._folder),
            "CCACHE_BASEDIR": str(self._clone),
            "CCACHE_DIR": str(self._folder / "cache"),
            "CCACHE_NOHASHDIR": "1",
            "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime,time_macros",
            "SCCACHE_DIR": str(self._folder / "cache"),
            "SCCACHE_IDLE_TIMEOUT": "0",
            "SCCACHE_SERVER_UDS": str(self._folder / "socket"),
        }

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
            "slice/CMakeLists.txt": cmake_project.targets(
                self._stage.workloads[variant], self._locate
            ),
        }
        for name, text in files.items():
            _write_if_changed(self._clone / name, text.encode())

    def _configure(self, variant: Variant) -> measure.Command:
        settings = {
            "CMAKE_CXX_COMPILER": self._stage.compiler(),
            "CMAKE_CXX_COMPILER_LAUNCHER": self._launcher,
            "CMAKE_SHARED_LINKER_FLAGS": f"-fuse-ld=lld -B{tree('lld')}/bin -Wl,--gc-sections",
            "CMAKE_UNITY_BUILD": "ON" if self._unity else "OFF",
            "CMAKE_UNITY_BUILD_BATCH_SIZE": _BATCH_SIZE,
            "GENERATOR_PYTHON": environment.python(
                "python-tools", ["pypi-generators"], [ROOT / "tools"]
            ),
        }
        if variant.cuda != "cpu":
            archs = [f"{arch.replace('.', '')}-real" for arch in variant.archs]
            settings |= {
                "CMAKE_CUDA_ARCHITECTURES": ";".join(archs),
                "CMAKE_CUDA_COMPILER": tree(f"{variant.cuda}-toolkit") / "bin" / "nvcc",
                "CMAKE_CUDA_COMPILER_LAUNCHER": self._launcher,
                "CMAKE_CUDA_HOST_COMPILER": self._stage.compiler(),
                "CMAKE_CUDA_RUNTIME_LIBRARY": "None",
            }
        # CMake cannot change a compiler in place.
        is_other = self._configured and self._configured.cuda != variant.cuda
        return [
            *(tree("cmake") / "bin" / "cmake", "-S.", "-Bbuild", "-GNinja"),
            *(["--fresh"] if is_other else []),
            *(f"-D{name}={value}" for name, value in settings.items()),
        ]

    def build(self, variant: Variant, edited: str = "") -> measure.Cost:
        """Configure, if the variant is new, and build. Ninja finds an edit by itself."""
        self._write_project(variant)
        commands = [] if variant == self._configured else [self._configure(variant)]
        commands.append([tree("ninja") / "bin" / "ninja", "-Cbuild", f"-j{self._stage.jobs}"])
        self._configured = variant
        return measure.run(commands, self._clone, self._environment(), self._folder / "log")

    def close(self) -> None:
        if (self._folder / "socket").exists():
            command = [str(self._launcher), "--stop-server"]
            subprocess.run(command, env=self._environment(), capture_output=True, check=False)
