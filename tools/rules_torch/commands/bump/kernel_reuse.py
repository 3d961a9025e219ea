"""Tests whether a CUDA toolkit's cicc gives the same code in stages as it does whole.

NVIDIA does not document the stages, so kernels are reused only with a toolkit that has passed.
"""

from __future__ import annotations

import dataclasses
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rules_torch.actions.nvcc.unit import planned
from rules_torch.errors import Error
from rules_torch.launcher import ROOT
from rules_torch.pins import fetch, lock, variants
from rules_torch.pins.manifest import cuda
from rules_torch.pins.manifest.document import suggest
from rules_torch.pins.resolve import locks
from rules_torch.pins.resolve.state import State

KERNELS = Path(__file__).with_name("kernel_reuse.cu")

# Together these reach each flag that `cicc_stages` translates.
FLAGS = {
    "plain": [],
    "fast": ["--use_fast_math", "-lineinfo", "--expt-relaxed-constexpr", "-std=c++20"],
    "mixed": ["-ftz=true", "-fmad=false", "-prec-div=false", "-w", "--diag-suppress=177,550"],
    "strict": ["--diag-warn=177", "--diag-error=550", "-std=c++14", "-prec-sqrt=false"],
}
_PLANS = ("device-preprocess", "device", "device-front-end", "optimize")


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
        self._llvm = fetch.tree(bundles["llvmlite"]) / "llvmlite/binding/libllvmlite.so"
        self._variables = {
            "CPATH": ".",
            "CUDA_TOOL_LIBRARIES": str(fetch.tree(gcc) / "runtime"),
            "PATH": str(self._gcc.parent),
            "PYTHONPATH": str(ROOT / "tools"),
        }

    def compare(self, architecture: str, flags: Sequence[str], folder: str) -> None:
        def run(*command: str | Path) -> None:
            result = subprocess.run(
                command, cwd=folder, env=self._variables, capture_output=True, check=False
            )
            if result.returncode:
                raise _FailedError(result.stderr.decode(errors="replace").strip())

        def action(name: str, *arguments: str | Path) -> None:
            run(sys.executable, "-B", "-m", f"rules_torch.actions.nvcc.{name}", *arguments)

        code = architecture.replace(".", "")
        action(
            *("plan", f"--toolkit={self._toolkit}", f"--cuda={self._cuda}"),
            f"--arch-list={code.rstrip('af')}0",
            *(word for plan in _PLANS for word in ("--write", plan, plan)),
            *("--", "-ccbin", self._gcc, f"-gencode=arch=compute_{code},code=sm_{code}"),
            *("--extended-lambda", *flags),
        )
        if not planned(os.path.join(folder, "optimize"))["cicc"]:
            raise _FailedError("nvcc gives cicc a flag that actions/nvcc/cicc_stages.py lacks")
        run(self._gcc, f"--sysroot={self._sysroot}", "@device-preprocess", KERNELS, "-o", "k.ii")
        action("device", "device", "k.cu", "k.ii", "whole.ptx", "whole.stub")
        action("device", "device-front-end", "k.cu", "k.ii", "k.code", "staged.stub")
        action("prune", "optimize", self._llvm, "k.code", "k.reached")
        action("optimize", "optimize", "k.reached", "staged.ptx")
        for ending, what in (("ptx", "PTX"), ("stub", "launch stubs")):
            whole, staged = (Path(folder, f"{way}.{ending}") for way in ("whole", "staged"))
            if whole.read_bytes() != staged.read_bytes():
                raise _FailedError(f"cicc gives other {what} in stages than whole")


def failures(state: State, config: str) -> list[str]:
    """What speaks against kernel reuse with this CUDA version's toolkit."""
    bundles = {name: lock.parse(name, item) for name, item in state.locks.items() if item}
    toolkit = bundles[f"{config}-toolkit"]
    print(f"Testing kernel reuse with {toolkit.name} {toolkit.version}", file=sys.stderr)
    toolchain = _Toolchain(bundles, toolkit)

    def failure(case: tuple[str, Sequence[str]]) -> str:
        with tempfile.TemporaryDirectory() as folder:
            try:
                toolchain.compare(*case, folder)
            except _FailedError as error:
                return f"for {' '.join([case[0], *case[1]])}: {error}"
        return ""

    archs = architectures(toolkit.facts["archs"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(
            filter(None, pool.map(failure, [(a, f) for a in archs for f in FLAGS.values()]))
        )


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
