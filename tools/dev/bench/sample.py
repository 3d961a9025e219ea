"""Draws whole batches from every part of PyTorch's build."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rules_torch.commands.check_batches.graph import actions, batch_files

# The first pattern that a target's label matches gives its part.
PARTS = {
    "onednn": r"rt_onednn//",
    "magma": r"rt_magma//",
    "dependencies": r"^(?!.*rt_pytorch//)|:qnnpack",
    "binding": r":(torch_python|functorch)",
    "flash-attention": r"_flash_attention$",
    "efficient-attention": r"_mem_eff_attention$",
    "generated": r"_generated",
    "cuda-kernels": r":torch_cuda_.*(kernels|ampere)",
    "cuda-host": r":(torch_cuda|c10_cuda|caffe2_nvrtc)",
    "cpu-kernels": r":aten_kernels",
    "aten": r":(aten|c10)_",
    "jit": r"_(jit|tensorexpr)",
    "csrc": r"",
}


@dataclass(frozen=True)
class Unit:
    """A batch, or a file that is compiled alone. `stem` is how its outputs' paths start."""

    label: str
    stem: str
    sources: tuple[str, ...]
    # GCC's, for preprocessing.
    flags: tuple[str, ...] = ()

    @property
    def part(self) -> str:
        return next(part for part, pattern in PARTS.items() if re.search(pattern, self.label))

    @property
    def is_cuda(self) -> bool:
        return self.stem.endswith(".cu")

    @property
    def stratum(self) -> str:
        """Names the units that it can stand for. A lone file says nothing about a batch."""
        return "_".join([self.part, *["cuda"] * self.is_cuda, *["alone"] * (len(self.sources) < 2)])

    @property
    def objects(self) -> list[str]:
        endings = [".parts/host.o", ".parts/fatbin.o"] if self.is_cuda else [".o"]
        return [self.stem + ending for ending in endings]


@dataclass(frozen=True)
class Sample:
    """`weights` says for how many of a stratum's files one drawn file stands."""

    units: list[Unit]
    weights: dict[str, float]


def units(graph: Mapping[str, Any]) -> Iterator[Unit]:
    """Yield what a build compiles, apart from assembly."""
    for label, words in actions(graph, "Preprocess"):
        if match := re.fullmatch(r"(.*\.cu)\.parts/host\.ii|(?!.*\.cu\.\w+/)(.*)\.ii?", words[-1]):
            members = batch_files(words)
            compiler = words.index("--") + 1 if members else 0
            flags = tuple(words[compiler + 1 : -3])
            yield Unit(label, match[1] or match[2], tuple(members or [words[-3]]), flags)


def rank(seed: str, name: str) -> bytes:
    """The place of a name in a seed's order."""
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def count(total: int, one_in: int) -> int:
    return max(1, round(total / one_in))


def draw(whole: Sequence[Unit], parts: Sequence[str], one_in: int, seed: str) -> Sample:
    """Take the same share of each stratum, so that the sample's cost is split as the build's is."""
    sample = Sample([], {})
    for name in sorted({unit.stratum for unit in whole if unit.part in parts}):
        found = sorted((u for u in whole if u.stratum == name), key=lambda u: rank(seed, u.stem))
        drawn = found[: count(len(found), one_in)]
        sample.units.extend(drawn)
        files = [sum(len(unit.sources) for unit in each) for each in (found, drawn)]
        sample.weights[name] = files[0] / files[1]
    return sample
