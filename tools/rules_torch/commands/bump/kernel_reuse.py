"""Tests that a toolkit's cicc gives the same code in stages as whole, and for related GPUs.

NVIDIA does not document the stages, so kernels are reused only with a toolkit that has passed.
"""

from __future__ import annotations

import dataclasses
import gzip
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rules_torch.actions.nvcc.llvm import MARK
from rules_torch.actions.nvcc.share import retargeted, twins_key
from rules_torch.actions.nvcc.unit import planned
from rules_torch.errors import Error
from rules_torch.launcher import ROOT
from rules_torch.pins import fetch, lock, variants
from rules_torch.pins.archs import Arch, related_groups
from rules_torch.pins.manifest import cuda
from rules_torch.pins.manifest.document import suggest
from rules_torch.pins.resolve import locks
from rules_torch.pins.resolve.state import State

KERNELS = Path(__file__).with_name("kernel_reuse.cu")
MARKED_KERNELS = Path(__file__).with_name("kernel_marks.cu")
SHARED_KERNELS = Path(__file__).with_name("kernel_sharing.cu")

# Together these reach each flag that `cicc_stages` translates.
FLAGS = {
    "plain": [],
    "fast": ["--use_fast_math", "-lineinfo", "--expt-relaxed-constexpr", "-std=c++20"],
    "mixed": ["-ftz=true", "-fmad=false", "-prec-div=false", "-w", "--diag-suppress=177,550"],
    "strict": ["--diag-warn=177", "--diag-error=550", "-std=c++14", "-prec-sqrt=false"],
}
SHARING_FLAGS = [[], ["--use_fast_math"], ["-DBOUNDED"], ["-DBOUNDED", "--use_fast_math"]]
_PLANS = ("device-preprocess", "device", "device-front-end", "optimize")

_Case = tuple[Callable[[str, Sequence[str], Sequence[str]], None], Sequence[str], Sequence[str]]


class _FailedError(Exception):
    """A toolkit has not passed. The message says why."""


def architectures(offered: Sequence[str]) -> list[str]:
    """One of each kind: cicc treats plain, specific, family and new architectures differently."""
    newest = [each for each in offered if each[-1].isdigit()][-1:]
    family = [each for each in offered if each.endswith("f")][:1]
    return [each for each in offered if each in ("8.0", "9.0a", *newest, *family)]


class _Toolchain:
    """Runs the programs of the rules' own actions."""

    def __init__(self, bundles: Mapping[str, lock.Bundle], toolkit: lock.Bundle) -> None:
        gcc = bundles[toolkit.facts["gcc"]]
        self._cuda, self._toolkit = toolkit.facts["cuda"], fetch.tree(toolkit)
        self._gcc = fetch.tree(gcc) / "bin" / f"{gcc.facts['triple']}-gcc"
        self._sysroot = fetch.tree(bundles["sysroot-2.28"]) / "sysroot"
        self._bundles = bundles
        self._variables = {
            "CPATH": ".",
            "CUDA_TOOL_LIBRARIES": str(fetch.tree(gcc) / "runtime"),
            "PATH": str(self._gcc.parent),
            "PYTHONPATH": str(ROOT / "tools"),
        }

    def _run(self, folder: str, *command: str | Path) -> None:
        result = subprocess.run(
            command, cwd=folder, env=self._variables, capture_output=True, check=False
        )
        if result.returncode:
            raise _FailedError(result.stderr.decode(errors="replace").strip())

    def _action(self, folder: str, name: str, *arguments: str | Path) -> None:
        self._run(
            folder, sys.executable, "-B", "-m", f"rules_torch.actions.nvcc.{name}", *arguments
        )

    def _plan(self, folder: str, architecture: str, flags: Sequence[str]) -> None:
        arch = Arch.numbered(architecture)
        virtual = dataclasses.replace(arch, ptx=True)
        self._action(
            *(folder, "plan", f"--toolkit={self._toolkit}", f"--cuda={self._cuda}"),
            f"--arch-list={arch.major}{arch.minor}0",
            *(word for plan in _PLANS for word in ("--write", plan, plan)),
            *("--", "-ccbin", self._gcc, f"-gencode=arch={virtual},code={arch}"),
            *("--extended-lambda", *flags),
        )
        if not planned(os.path.join(folder, "optimize"))["cicc"]:
            raise _FailedError("nvcc gives cicc a flag that actions/nvcc/cicc_stages.py lacks")

    def _prune(self, folder: str, architecture: str, flags: Sequence[str], source: Path) -> None:
        """Write `k.ii`, `k.reached`, `k.digest`, `k.unequal` and `staged.stub`."""
        self._plan(folder, architecture, flags)
        sysroot = f"--sysroot={self._sysroot}"
        self._run(folder, self._gcc, sysroot, "@device-preprocess", source, "-o", "k.ii")
        self._parse(folder, architecture)

    def _parse(self, folder: str, architecture: str) -> None:
        is_old = Arch.numbered(architecture).major < 10
        bundle = self._bundles["llvmlite" if is_old else "llvmlite-20"]
        llvm = fetch.tree(bundle) / "llvmlite/binding/libllvmlite.so"
        self._action(folder, "device", "device-front-end", "k.cu", "k.ii", "k.code", "staged.stub")
        self._action(
            folder, "prune", "optimize", llvm, "k.code", "k.reached", "k.digest", "k.unequal"
        )

    def _optimize(self, folder: str) -> bytes:
        self._action(folder, "optimize", "optimize", "k.reached", "staged.ptx")
        return Path(folder, "staged.ptx").read_bytes()

    def compare_stages(self, folder: str, archs: Sequence[str], flags: Sequence[str]) -> None:
        self._prune(folder, archs[0], flags, KERNELS)
        self._optimize(folder)
        self._action(folder, "device", "device", "k.cu", "k.ii", "whole.ptx", "whole.stub")
        for ending, what in (("ptx", "PTX"), ("stub", "launch stubs")):
            whole, staged = (Path(folder, f"{way}.{ending}") for way in ("whole", "staged"))
            if whole.read_bytes() != staged.read_bytes():
                raise _FailedError(f"cicc gives other {what} in stages than whole")

    def compare_related(self, folder: str, archs: Sequence[str], flags: Sequence[str]) -> None:
        self._prune(folder, archs[0], flags, SHARED_KERNELS)
        if not (digest := Path(folder, "k.digest").read_text()):
            if Arch.numbered(archs[0]).major < 10:
                raise _FailedError(f"prune would not share the kernels of {SHARED_KERNELS.name}")
            return  # We have no LLVM for this toolkit's bitcode, so nothing is shared.
        twins = {twins_key(digest, str(Arch.numbered(archs[0]))): self._optimize(folder)}
        for each in archs[1:]:
            self._plan(folder, each, flags)
            code, ptx = str(Arch.numbered(each)), self._optimize(folder)
            if ptx != retargeted(twins.setdefault(twins_key(digest, code), ptx), code):
                raise _FailedError(f"the optimizer gives other PTX for {each}")
            self._parse(folder, each)
            if Path(folder, "k.digest").read_text() != digest:
                raise _FailedError(f"the front end gives other bitcode for {each}")

    def compare_marks(self, folder: str, archs: Sequence[str], flags: Sequence[str]) -> None:
        self._prune(folder, archs[0], flags, MARKED_KERNELS)
        found = set(Path(folder, "k.unequal").read_text().split())
        reached = re.findall(r"unequal_(1\d+)", Path(folder, "k.ii").read_text(encoding="utf-8"))
        if found not in ({f"sm_{each}" for each in reached}, {"all"}):
            raise _FailedError(f"prune does not tell which marks {MARKED_KERNELS.name} reaches")
        if found != {"all"} and MARK in gzip.decompress(Path(folder, "k.reached").read_bytes()):
            raise _FailedError("prune does not drop marks")


def failures(state: State, config: str) -> list[str]:
    """What speaks against kernel reuse with this CUDA version's toolkit."""
    bundles = {name: lock.parse(name, item) for name, item in state.locks.items() if item}
    toolkit = bundles[f"{config}-toolkit"]
    print(f"Testing kernel reuse with {toolkit.name} {toolkit.version}", file=sys.stderr)
    toolchain = _Toolchain(bundles, toolkit)

    def failure(case: _Case) -> str:
        compare, archs, flags = case
        with tempfile.TemporaryDirectory() as folder:
            try:
                compare(folder, archs, flags)
            except _FailedError as error:
                return f"for {' '.join([archs[0], *flags])}: {error}"
        return ""

    offered = toolkit.facts["archs"]
    cases: list[_Case] = [
        (toolchain.compare_stages, [each], flags)
        for each in architectures(offered)
        for flags in FLAGS.values()
    ]
    cases += [
        (toolchain.compare_related, each, flags)
        for each in related_groups(offered)
        for flags in SHARING_FLAGS
    ]
    # The rules mark nothing for older toolkits.
    if tuple(map(int, toolkit.facts["cuda"].split("."))) >= (12, 4):
        cases += [(toolchain.compare_marks, each, []) for each in related_groups(offered)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(filter(None, pool.map(failure, cases)))


def tested(state: State, config: str) -> State:
    """Run the test, and record its result in the release's table and the toolkit's lock."""
    name, number = f"{config}-toolkit", variants.version_of(config)
    if name not in state.manifest.wants:
        known = {cuda.config_of(each) for each in state.manifest.wants} - {""}
        raise Error(f"the manifest has no {config}. {suggest(config, known)}")
    want, release = state.manifest.wants[name], state.manifest.releases[number]
    if locks.differences(want, state.locks.get(name) or {}):
        raise Error(f"the lock of {name} does not follow the manifest. Run `bump --sync` first.")
    found = failures(state, config)
    verdict = f"off. It fails {found[0]}" if found else "on."
    print(f"Kernel reuse with {name} {want.version} is {verdict}", file=sys.stderr)
    if bool(found) != (want.version in release.kernel_reuse):
        return state
    passed = tuple(sorted(set(release.kernel_reuse) ^ {want.version}))
    manifest = state.manifest.with_release(dataclasses.replace(release, kernel_reuse=passed))
    locked = {**state.locks[name], "facts": dict(manifest.wants[name].recipe.facts)}
    return State(manifest, {**state.locks, name: locked})


def lost(before: State, after: State) -> list[str]:
    """A note for each toolkit that has moved from a tested version to an untested one."""

    def reusing(state: State) -> set[str]:
        wants = state.manifest.wants.values()
        return {want.name for want in wants if want.recipe.facts.get("kernel_reuse")}

    return [
        f"{name} reuses no kernels until it passes: bump --test-kernel-reuse {cuda.config_of(name)}"
        for name in sorted(reusing(before) - reusing(after))
    ]
