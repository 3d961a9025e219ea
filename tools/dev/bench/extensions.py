"""The extension author's work: real projects, and the builds that each contender goes through."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from dev.bench import sample
from dev.bench.measure import Cost, total
from dev.bench.stage import Stage
from rules_torch.errors import Error
from rules_torch.pins.fetch import archive
from rules_torch.pins.resolve import sdist

CUDA = "cu130"
TINY = "tiny-files"
PROJECTS = {
    "torch-scatter": "2.1.2",
    "torch-sparse": "0.6.18",
    "flash-attn": "2.8.3.post2",
    "causal-conv1d": "1.7.0",
    TINY: "",
}

_FLASH_KERNEL = re.compile(r' *"csrc/flash_attn/src/(\w+\.cu)",\n')
# Stands for the files that are not drawn, so that the module links.
_FLASH_STAND_INS = """
namespace FLASH_NAMESPACE {
template <typename, int, bool> void run_mha_fwd_(Flash_fwd_params&, cudaStream_t) {}
template <typename, int, bool> void run_mha_fwd_splitkv_dispatch(Flash_fwd_params&, cudaStream_t) {}
template <typename, int, bool> void run_mha_bwd_(Flash_bwd_params&, cudaStream_t) {}
}
"""
_TINY_SETUP = """import glob
from setuptools import Extension, setup
setup(name="tiny", version="1", ext_modules=[Extension("tiny", sorted(glob.glob("*.c")))])
"""
# One of the two kernel templates in a file of causal-conv1d.
_EDITED, _BEFORE, _AFTER = (
    "csrc/causal_conv1d_fwd.cu",
    "(1 + expf(-out_vals[i]))",
    "(2 + expf(-out_vals[i]))",
)


class Combination(NamedTuple):
    torch: str = "2.13"
    python: str = "3.12"
    archs: tuple[str, ...] = ("8.0",)


# The first is `extension-cold`, and the second `add-torch`.
MATRIX = [
    Combination(torch, python)
    for python in ("3.12", "3.11", "3.13", "3.14")
    for torch in ("2.13", "2.14", "2.12")
]

# A quick run makes one build of each kind: the first, a further torch, and a further Python.
_QUICK_MATRIX = {MATRIX[0]: 1, MATRIX[1]: 2, MATRIX[4]: 9}

# The last build of each is timed.
_ON_NEW_GPUS = [each._replace(archs=("10.0", "12.0")) for each in MATRIX[:2]]
_BUILDS = {
    "four-archs": [Combination(archs=("8.0", "8.6", "8.9", "9.0"))],
    "extension-cold": MATRIX[:1],
    "unchanged": MATRIX[:1] * 2,
    "add-torch": MATRIX[:2],
    "extension-add-arch": [MATRIX[0], Combination(archs=("8.0", "8.6"))],
    "add-torch-new-gpus": _ON_NEW_GPUS,
}


@dataclass(frozen=True)
class Project:
    name: str
    root: Path


class Contender(Protocol):
    """`source` is its own copy of the project."""

    name: str
    source: Path

    def prepare(self, combination: Combination) -> None: ...

    def build(self, combination: Combination) -> Cost: ...

    def close(self) -> None: ...


def drawn_setup(setup: str, count: int, seed: str) -> str:
    """Return flash-attn's setup.py with a sample of its CUDA files."""
    kept = sorted(_FLASH_KERNEL.findall(setup), key=lambda name: sample.rank(seed, name))[:count]
    return _FLASH_KERNEL.sub(lambda match: match[0] * (match[1] in kept), setup)


def common_setup(setup: str) -> str:
    """Return a setup.py that uses Ninja, torch's list of architectures and torch 2.14's C++."""
    edits = {"+ cc_flag": "", "-std=c++17": "-std=c++20", "use_ninja=False": "use_ninja=True"}
    for before, after in edits.items():
        setup = setup.replace(before, after)
    return setup


def _write_tiny(root: Path) -> None:
    root.mkdir()
    files = {f"f{n}.c": f"int f{n}(int x) {{ return x + {n}; }}\n" for n in range(500)}
    files |= {"module.c": "void* PyInit_tiny(void) { return 0; }\n", "setup.py": _TINY_SETUP}
    for name, text in files.items():
        (root / name).write_text(text, encoding="utf-8")


def project(stage: Stage, name: str, quick: bool) -> Project:
    folder = stage.folder / name
    folder.mkdir()
    root = folder / "source"
    if name == TINY:
        _write_tiny(root)
        return Project(name, root)
    archive.extract(sdist.download(name, f"=={PROJECTS[name]}"), root, strip="*", keep_times=True)
    setup = (root / "setup.py").read_text(encoding="utf-8")
    if name == "flash-attn":
        setup = drawn_setup(setup, 2 if quick else 6, stage.seed)
        with (root / "csrc/flash_attn/flash_api.cpp").open("a", encoding="utf-8") as file:
            file.write(_FLASH_STAND_INS)
    (root / "setup.py").write_text(common_setup(setup), encoding="utf-8")
    return Project(name, root)


def _edit(root: Path) -> None:
    text = (root / _EDITED).read_text(encoding="utf-8")
    if _BEFORE not in text:
        raise Error(f"{_EDITED} lacks the line that the benchmark edits")
    (root / _EDITED).write_text(text.replace(_BEFORE, _AFTER, 1), encoding="utf-8")


def run(contender: Contender, wanted: Set[str], quick: bool = False) -> Iterator[tuple[str, Cost]]:
    """Yield the costs of the scenarios in `wanted`."""
    first_costs: dict[Combination, Cost] = {}

    def first_build(combination: Combination) -> Cost:
        if combination not in first_costs:
            contender.prepare(combination)
            first_costs[combination] = contender.build(combination)
        return first_costs[combination]

    for scenario, (*earlier, last) in _BUILDS.items():
        if scenario in wanted:
            for each in earlier:
                first_build(each)
            yield scenario, contender.build(last) if last in earlier else first_build(last)
    if "longest-chain" in wanted:
        cost = first_build(MATRIX[0])
        if not cost.chain_seconds:
            raise Error(f"the first build of {contender.name} has left no log of its compiles")
        yield "longest-chain", replace(cost, whole_seconds=cost.chain_seconds)
    if "extension-matrix" in wanted:
        counts = _QUICK_MATRIX if quick else dict.fromkeys(MATRIX, 1)
        measured = total([first_build(each) for each in counts])
        whole = sum(first_costs[each].whole_seconds * count for each, count in counts.items())
        yield "extension-matrix", replace(measured, whole_seconds=whole)
    if "kernel-edit" in wanted:
        contender.prepare(MATRIX[0])
        contender.build(MATRIX[0])
        _edit(contender.source)
        yield "kernel-edit", contender.build(MATRIX[0])
