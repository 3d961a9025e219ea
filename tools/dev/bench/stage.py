"""Prepares, untimed, what every contender starts from: tools, sources and the workloads."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dev.bench import measure, workload
from dev.bench.workload import Variant, Workload
from rules_torch.errors import Error
from rules_torch.launcher import invoke
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch.files import link_or_copy

_KINDS = "CudaPlan|Generate|Link|Preprocess"


def tree(name: str) -> Path:
    return fetch.tree(lock.named(name))


class Stage:
    """`folder` takes everything that the benchmark writes."""

    def __init__(self, folder: Path, size: str, jobs: int) -> None:
        self.folder, self.jobs = folder, jobs
        self.name = f"slice_{size}"
        self.target = f"//third_party/pytorch:{self.name}"
        self.probe = folder / "probe"
        self.workloads: dict[Variant, Workload] = {}
        # The dependencies' generated headers, by path from the outputs' root. Peers get them free.
        self.headers: dict[str, dict[str, bytes]] = {}

    def prepare(self, variants: Sequence[Variant]) -> None:
        """Download all tools, and ask Bazel for each variant's compiles."""
        try:
            batched = self._query(variants[0], "true")
            for variant in variants:
                unbatched = self._query(variant, "false")
                self.workloads[variant] = workload.read(self.name, unbatched, batched)
        finally:
            command = measure.bazel(self.probe, "shutdown")
            measure.run([command], invoke.workspace(), os.environ, self.folder / "log")

    def _query(self, variant: Variant, batching: str) -> Any:
        query = [f'mnemonic("{_KINDS}", deps({self.target}))', "--output=jsonproto"]
        flags = [*variant.flags(), f"--batching={batching}", "--noinclude_artifacts"]
        output = self.folder / "actions.json"
        with output.open("w") as file:
            options = {"stdout": file, "stderr": subprocess.DEVNULL}
            if invoke.bazel(f"--output_base={self.probe}", "aquery", *query, *flags, **options):
                command = f"tools/bazel build {self.target} {' '.join(variant.flags())}"
                raise Error(f"the workload does not analyse. To see why, run: {command}")
        return json.loads(output.read_text(encoding="utf-8"))

    def keep_headers(self, variant: Variant, outputs: Path) -> None:
        """Remember the headers that our first build for a CUDA version generated."""
        if variant.cuda in self.headers:
            return
        found = (path.relative_to(outputs) for path in outputs.glob("external/**/*.h"))
        wanted = [path for path in found if not {"_objs", "codegen"} & set(path.parts)]
        self.headers[variant.cuda] = {str(path): (outputs / path).read_bytes() for path in wanted}

    def clone_source(self, destination: Path) -> Path:
        """Copy PyTorch's source. Its files may be hard links: to edit one, replace it."""
        shutil.copytree(tree("pytorch"), destination, copy_function=link_or_copy)
        for folder, _, _ in os.walk(destination):
            os.chmod(folder, 0o755)
        return destination

    def compiler(self) -> Path:
        """Our g++, with our sysroot where conda would install it, so that it needs no flag."""
        prefix, triple = self.folder / "gcc", str(lock.named("gcc-11").facts["triple"])
        if not prefix.exists():
            shutil.copytree(tree("gcc-11"), prefix, symlinks=True, copy_function=link_or_copy)
            sysroot = prefix / triple / "sysroot"
            shutil.rmtree(sysroot, ignore_errors=True)
            sysroot.symlink_to(tree("sysroot-2.28") / "sysroot")
        return prefix / "bin" / f"{triple}-g++"
