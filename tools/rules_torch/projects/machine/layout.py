"""Puts the parts of the machine together, for one run of a build."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rules_torch.launcher import pip_environments, scratch
from rules_torch.pins import archs, fetch
from rules_torch.pins.archs import Arch
from rules_torch.pins.lock import Package
from rules_torch.pins.variants import Variant
from rules_torch.projects.calls import archs as arch_options
from rules_torch.projects.calls import reads
from rules_torch.projects.calls.results import digest
from rules_torch.projects.machine import arm, cuda, packages, programs, python
from rules_torch.projects.machine.toolchain import Toolchain
from rules_torch.projects.needs import Needs

# What a run may write to, besides the copy of the source.
WRITABLE = ("home", "tmp")
_LAID_OUT = (arm.FOLDER, "bin", "bytecode", "cuda", "dist", "env", "python", *WRITABLE)


@dataclass(frozen=True)
class Machine:
    """`default_archs` are for a command that names none. `libraries` are NVIDIA's trees."""

    root: Path
    variant: Variant
    toolchain: Toolchain
    packages: Sequence[Package]
    libraries: Mapping[str, Path]
    default_archs: tuple[Arch, ...]
    python: Path
    variables: Mapping[str, str]
    # Has the socket, `tmp` and our own temporary files.
    scratch: Path

    @property
    def site_packages(self) -> Path:
        return python.site_packages(self.root, self.variant)

    @property
    def torch(self) -> Path:
        """The folder of the torch that is linked against."""
        is_cross = self.variant.is_cross
        return self.root / arm.TORCH if is_cross else self.site_packages / "torch"

    @property
    def twins(self) -> arm.Twins:
        has_them = self.variant.is_cross and (self.site_packages / "torch").is_symlink()
        return arm.Twins.of(self.root, self.site_packages) if has_them else arm.Twins({})

    @property
    def offered_archs(self) -> list[Arch]:
        toolkit = self.variant.toolkit
        return list(map(Arch.numbered, toolkit.facts["archs"] if toolkit else ()))

    @property
    def cuda_home(self) -> Path | None:
        return self.root / "cuda" if self.variant.toolkit else None

    @functools.cached_property
    def key(self) -> str:
        """It stands for every file that is no part of the project."""
        bundles = (self.variant.torch.bundle, self.variant.interpreter)
        trees = [fetch.tree_path(each).name for each in bundles]
        return digest(self.common_key, trees, sorted(each.sha256 for each in self.packages))

    @functools.cached_property
    def common_key(self) -> str:
        """For the compilers, NVIDIA's libraries, and the headers that packages put in `include`."""
        top = self.root / "env/include"
        walk = top.walk(follow_symlinks=True)
        headers = sorted(os.path.relpath(f / name, top) for f, _, names in walk for name in names)
        trees = [path.name for path in self.libraries.values()]
        return digest(self.toolchain.key, trees, headers, reads.content(top, headers))

    @property
    def oldest_standard(self) -> int:
        """Of C++, by what torch's headers refuse. Its own builds may use a newer one."""
        if not self.variant.has_torch:
            return 0
        text = (self.site_packages / "torch/include/ATen/ATen.h").read_bytes()
        return max(map(int, re.findall(rb"#error C\+\+(\d\d) or later", text)), default=17)


def _cmake_list(codes: Sequence[Arch]) -> str:
    kinds = {False: "real", True: "virtual"}
    return ";".join(f"{code.version.replace('.', '')}-{kinds[code.ptx]}" for code in codes)


def lay_out(
    toolchain: Toolchain,
    variant: Variant,
    needs: Needs,
    own_variables: Mapping[str, str],
    told: Mapping[str, Any],
    resolve: packages.Resolve,
) -> Machine:
    """Nothing of an earlier run stays. `told` is more for `guest.settings`."""
    root, torch, toolkit = toolchain.root, variant.torch.bundle, variant.toolkit
    for name in _LAID_OUT:
        (root / name).unlink() if (root / name).is_symlink() else scratch.remove(root / name)
    for name in ("dist", *WRITABLE):
        (root / name).mkdir()
    variables = programs.variables(root, variant, toolchain, own_variables)
    named: tuple[Arch, ...] = ()
    default, libraries = named, cuda.trees(variant, needs.libraries)
    if toolkit:
        listed = variables.get("TORCH_CUDA_ARCH_LIST")
        named = variant.archs or (archs.parse(listed, toolkit) if listed else ())
        usual = torch.facts.get("archs") or ";".join(toolkit.facts["release_archs"])
        default = named or _that_compile(archs.parse(usual, None), variant)
        variables = {"CUDAARCHS": _cmake_list(default)} | variables
        variables |= {"TORCH_CUDA_ARCH_LIST": archs.torch_list(named)} if named else {}
        cuda.lay_out(root / "cuda", fetch.tree(toolkit), libraries.values(), toolchain.driver_stubs)
    programs.lay_out(root, variant, toolchain)
    if variant.is_cross:
        variables |= arm.lay_out(variant, toolchain, variables)
    chosen = packages.choose(variant, needs, resolve)
    told = {
        **told,
        "arch_flags": list(map(str, arch_options.as_options(default))),
        "arch_list": variables.get("TORCH_CUDA_ARCH_LIST"),
        "broker": os.fspath(root),
        "codes": list(map(str, default)),
        "cuda": toolkit and toolkit.facts["cuda"],
        "cxx11_abi": torch.facts["cxx11_abi"],
        "epoch": programs.EPOCH,
        "gpus": sorted(set(map(arch_options.gpu, named))),
        "has_torch": variant.has_torch,
        "pybind11": torch.facts["pybind11"],
        "real_torch": needs.real_torch,
        "torch_version": f"{torch.version.partition('+')[0]}+{variant.cuda}",
    }
    site = pip_environments.site_packages(pip_environments.create(variant.interpreter, chosen))
    interpreter = python.lay_out(root, variant, site, told)
    return Machine(
        root, variant, toolchain, chosen, libraries, default, interpreter, variables, root
    )


def _that_compile(codes: Sequence[Arch], variant: Variant) -> tuple[Arch, ...]:
    """An older CUDA than the torch's own lacks its newest architectures."""
    offered = variant.toolkit.facts["archs"] if variant.toolkit else ()
    return tuple(code for code in codes if code.version in offered)
