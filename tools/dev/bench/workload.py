"""What is built: a slice of PyTorch in some variant, with the flags that Bazel gives each file."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
    """Files with the same flags. Paths start at Bazel's execution root."""

    name: str
    library: str = ""
    sources: list[str] = field(default_factory=list)
    # Those of `sources` that we compile outside a batch.
    alone: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    nvcc_flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Workload:
    """`generators` holds the arguments of `rules_torch.actions.pytorch.codegen`."""

    targets: list[Target]
    generators: list[list[str]]


def locate(path: str, roots: Mapping[str, Path], workspace: Path) -> str | None:
    """Move a path from the first of `roots` that it lies in, or else from the workspace.

    The result is None if nothing is there and no generator will write it.
    """
    root = next((root for root in roots if Path(path).is_relative_to(root)), "")
    located = roots.get(root, workspace) / Path(path).relative_to(root)
    return str(located) if root == GENERATED or located.exists() else None


def _actions(graph: Mapping[str, Any], mnemonic: str) -> Iterator[tuple[str, list[str]]]:
    names = {each["id"]: each["label"].rpartition(":")[2] for each in graph["targets"]}
    for action in graph["actions"]:
        if action["mnemonic"] == mnemonic:
            yield names[action["targetId"]], action["arguments"]


def _sort_flags(target: Target, flags: Sequence[str]) -> None:
    for before, flag in itertools.pairwise(["", *flags]):
        if "-iquote" in (before, flag) or flag == "-isystem" or _OURS_ALONE.match(flag):
            continue
        if before == "-isystem" or flag.startswith("-I"):
            target.includes.append(flag.removeprefix("-I"))
        elif flag.startswith("-D"):
            target.defines.append(flag[2:])
        else:
            target.flags.append(flag)


def read(name: str, unbatched: Mapping[str, Any], batched: Mapping[str, Any]) -> Workload:
    """Describe the slice `name` from the JSON of `bazel aquery`, without and with batches."""
    targets: dict[str, Target] = {}
    for owner, (_, *flags, source, _, _) in _actions(unbatched, "Preprocess"):
        if owner.startswith(name) and owner not in targets:
            targets[owner] = Target(owner)
            _sort_flags(targets[owner], flags)
        if owner in targets and source not in targets[owner].sources:
            targets[owner].sources.append(source)
    alone = {arguments[-3] for _, arguments in _actions(batched, "Preprocess")}
    for target in targets.values():
        target.alone = [source for source in target.sources if source in alone]
        for library, arguments in _actions(unbatched, "Link"):
            if any(f"/_objs/{target.name}/" in argument for argument in arguments):
                target.library = library
    for owner, arguments in _actions(unbatched, "CudaPlan"):
        _, _, *flags = arguments[arguments.index("--") + 1 :]
        targets[owner].nvcc_flags = [flag for flag in flags if not flag.startswith("-gencode")]
    module = "rules_torch.actions.pytorch.codegen"
    generators = [
        a[a.index(module) + 1 :] for _, a in _actions(unbatched, "Generate") if module in a
    ]
    return Workload([targets[each] for each in sorted(targets)], sorted(generators))
