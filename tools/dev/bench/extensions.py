"""The extension author's work: real projects, and the builds that each contender goes through."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from dev.bench import estimate, sample
from dev.bench.measure import Cost, total
from dev.bench.stage import Stage
from rules_torch.pins.fetch import archive
from rules_torch.pins.resolve import sdist

PROJECTS = {"causal-conv1d": "1.7.0", "flash-attn": "2.8.3.post2"}
CUDA = "cu130"

_ARCHITECTURE = '["-gencode", "arch=compute_90,code=sm_90"]'
_FLASH_KERNEL = re.compile(r' *"csrc/flash_attn/src/(\w+\.cu)",\n')
# Stands for the files that are not drawn, so that the module links.
_FLASH_STAND_INS = """
namespace FLASH_NAMESPACE {
template <typename, int, bool> void run_mha_fwd_(Flash_fwd_params&, cudaStream_t) {}
template <typename, int, bool> void run_mha_fwd_splitkv_dispatch(Flash_fwd_params&, cudaStream_t) {}
template <typename, int, bool> void run_mha_bwd_(Flash_bwd_params&, cudaStream_t) {}
}
"""


class Combination(NamedTuple):
    torch: str
    python: str


# The first is `cold`, and the second `add-torch`.
MATRIX = [
    Combination(torch, python)
    for python in ("3.12", "3.11", "3.13", "3.14")
    for torch in ("2.13", "2.14", "2.12")
]

# A quick run makes one build of each kind: the first, a further torch, and a further Python.
_QUICK_MATRIX = {MATRIX[0]: 1, MATRIX[1]: 2, MATRIX[4]: 9}


@dataclass(frozen=True)
class Project:
    """Each of its CUDA files stands for `weight` of the real project's."""

    name: str
    root: Path
    weight: float

    def weigh(self, is_cuda: bool) -> float:
        return self.weight if is_cuda else 1

    def whole(self, cost: Cost, jobs: Sequence[estimate.Job], cores: int) -> Cost:
        """A project that is built whole needs no estimate, so its idle cores count."""
        scaled = estimate.scaled(cost, jobs, cores)
        return estimate.unscaled(scaled) if self.weight == 1 else scaled


class Contender(Protocol):
    name: str

    def prepare(self, combination: Combination) -> None: ...

    def build(self, combination: Combination) -> Cost: ...

    def close(self) -> None: ...


def drawn_setup(setup: str, one_in: int, seed: str) -> tuple[str, float]:
    """Return flash-attn's setup.py with a sample of its CUDA files, and the weight of each."""
    files = sorted(_FLASH_KERNEL.findall(setup), key=lambda name: sample.rank(seed, name))
    kept = files[: sample.count(len(files), one_in)]
    return _FLASH_KERNEL.sub(lambda m: m[0] * (m[1] in kept), setup), len(files) / len(kept)


def common_setup(setup: str) -> str:
    """Return a setup.py for one architecture, and for the C++ that torch 2.14's headers need."""
    return setup.replace("+ cc_flag", f"+ {_ARCHITECTURE}").replace("-std=c++17", "-std=c++20")


def project(stage: Stage, name: str) -> Project:
    folder = stage.folder / name
    folder.mkdir()
    root = folder / "source"
    archive.extract(sdist.download(name, f"=={PROJECTS[name]}"), root, strip="*", keep_times=True)
    setup, weight = (root / "setup.py").read_text(encoding="utf-8"), 1.0
    if name == "flash-attn":
        setup, weight = drawn_setup(setup, stage.one_in, stage.seed)
        with (root / "csrc/flash_attn/flash_api.cpp").open("a", encoding="utf-8") as file:
            file.write(_FLASH_STAND_INS)
    (root / "setup.py").write_text(common_setup(setup), encoding="utf-8")
    return Project(name, root, weight)


def run(contender: Contender, wanted: Set[str], quick: bool = False) -> Iterator[tuple[str, Cost]]:
    """Yield the costs of the scenarios in `wanted`, and of those that they start from."""
    counts = _QUICK_MATRIX if quick else dict.fromkeys(MATRIX, 1)
    builds = list(counts) if "extension-matrix" in wanted else MATRIX[: 1 + ("add-torch" in wanted)]
    for combination in builds:
        contender.prepare(combination)
    costs = []
    for combination in builds:
        costs.append(contender.build(combination))
        if scenario := {1: "extension-cold", 2: "add-torch"}.get(len(costs)):
            yield scenario, costs[-1]
    if "extension-matrix" in wanted:
        measured = total(costs)
        whole = total([c for c, n in zip(costs, counts.values(), strict=True) for _ in range(n)])
        times = {"wall_seconds": measured.wall_seconds, "cpu_seconds": measured.cpu_seconds}
        yield "extension-matrix", replace(whole, **times)
