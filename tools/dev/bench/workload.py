"""What is built: a sample of PyTorch in some variant, with the flags that Bazel gives each file."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dev.bench import sample
from dev.bench.sample import Unit
from rules_torch.commands.check_batches.graph import actions

SOURCE = "external/rt_pytorch"
OUTPUTS = "bazel-out/k8-opt/bin"
GENERATED = f"{OUTPUTS}/{SOURCE}/codegen"

# These only make paths and times reproducible, or tell GCC where its own parts are.
_OURS_ALONE = re.compile(
    r"--sysroot=|-B|-no-canonical|-fno-canonical|-fno-working|-f\w+-prefix-map|-E$|@"
    r"|-D__(DATE|TIME|TIMESTAMP)__|-Wno-builtin-macro"
)


@dataclass(frozen=True)
class Variant:
    cuda: str = "cu121"
    python: str = "3.12"
    archs: tuple[str, ...] = ("8.0", "9.0")

    def flags(self) -> list[str]:
        archs = [] if self.cuda == "cpu" else [f"--cuda_archs={';'.join(self.archs)}"]
        return [f"--config={self.cuda}", f"--python={self.python}", *archs]


@dataclass
class Target:
    """Files of one stratum with the same flags. Paths start at Bazel's execution root."""

    name: str
    stratum: str
    # The files of each batch, or one that we compile alone.
    groups: list[tuple[str, ...]] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    nvcc_flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Workload:
    """`generators` holds the arguments of `rules_torch.actions.pytorch.codegen`.

    `objects` are our outputs, and `alone` those of each file outside a batch. `strata` has the
    stratum that the outputs count for, by the start of their paths.
    """

    targets: list[Target]
    generators: list[list[str]]
    objects: list[str]
    alone: dict[str, list[str]]
    strata: dict[str, str]


def locate(path: str, roots: Mapping[str, Path], workspace: Path) -> str | None:
    """Move a path from the first of `roots` that it lies in, or else from the workspace.

    The result is None if nothing is there and no generator will write it.
    """
    root = next((root for root in roots if Path(path).is_relative_to(root)), "")
    located = roots.get(root, workspace) / Path(path).relative_to(root)
    return str(located) if root == GENERATED or located.exists() else None


def _sort_flags(target: Target, flags: Sequence[str]) -> None:
    quoted = []
    for before, flag in itertools.pairwise(["", *flags]):
        if flag in ("-iquote", "-isystem") or _OURS_ALONE.match(flag):
            continue
        if before == "-iquote":
            quoted.append(flag)
        elif before == "-isystem" or flag.startswith("-I"):
            target.includes.append(flag.removeprefix("-I"))
        elif flag.startswith("-D"):
            target.defines.append(flag[2:])
        else:
            target.flags.append(flag)
    target.includes += [folder for folder in quoted if folder not in [".", *target.includes]]


def _target_name(unit: Unit, stratum: str) -> str:
    language = {".c": "c", ".cu": "cuda"}.get(Path(unit.stem).suffix, "cxx")
    return "_".join([*re.findall(r"\w+", f"{unit.label} {stratum}"), language])


def read(drawn: Sequence[Unit], batched: Mapping[str, Any], unbatched: Sequence[Unit]) -> Workload:
    """Describe the drawn units as they are in one variant, whose `bazel aquery` gave `batched`."""
    strata = {unit.stem: unit.stratum for unit in drawn}
    units = [unit for unit in sample.units(batched) if unit.stem in strata]
    nvcc_flags = {
        label: words[words.index("--") + 3 :]
        for label, words in actions(batched, "CudaPlan")
        if "fatbin" in words
    }
    targets: dict[str, Target] = {}
    for unit in units:
        if (name := _target_name(unit, strata[unit.stem])) not in targets:
            targets[name] = Target(name, strata[unit.stem])
            _sort_flags(targets[name], unit.flags)
            targets[name].nvcc_flags = nvcc_flags[unit.label] if unit.is_cuda else []
        targets[name].groups.append(unit.sources)
    files = {(unit.label, source): strata[unit.stem] for unit in units for source in unit.sources}
    alone: dict[str, list[str]] = {}
    for unit in unbatched:
        if stratum := files.get((unit.label, unit.sources[0])):
            strata[unit.stem] = stratum
            alone.setdefault(unit.sources[0], []).extend(unit.objects)
    module = "rules_torch.actions.pytorch.codegen"
    commands = (words for _, words in actions(batched, "Generate") if module in words)
    return Workload(
        [targets[name] for name in sorted(targets)],
        sorted(words[words.index(module) + 1 :] for words in commands),
        [path for unit in units for path in unit.objects],
        alone,
        strata,
    )
