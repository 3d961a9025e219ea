"""The folder that has the compilers, and the variables that lead a command to it.

Build systems write its path down, so it lies in the store and serves one command after another.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from rules_torch.pins import fetch
from rules_torch.pins.fetch import store
from rules_torch.pins.variants import Variant
from rules_torch.projects.calls.results import digest
from rules_torch.projects.calls.tools import BROKER
from rules_torch.projects.guest import client
from rules_torch.projects.machine import cuda, programs, toolchain
from rules_torch.projects.machine.folder import link
from rules_torch.projects.machine.layout import Machine
from rules_torch.projects.workspace import Workspace

_ALONE = "error: this compiler works only within a command. Start yours with `rules-torch run --`."
_CHECK = f'[ -S "${BROKER}/{client.SOCKET}" ] || {{ echo {shlex.quote(_ALONE)} >&2; exit 1; }}\n'
_SPARE = {"cmake": ("cmake", "bin"), "make": ("make", "bin"), "ninja": ("pypi-setup", "scripts")}


def lay_out(variant: Variant, workspace: Workspace, scratch: Path) -> Machine:
    """`scratch` is this command's own."""
    key = digest("run", toolchain.key_of(variant, workspace), programs.CLIENT)
    root = store.home().resolve() / "installed" / key[:32]

    def write_compilers(staged: Path) -> None:
        programs.compilers(staged, variant, f'"${BROKER}"', _CHECK)

    store.create(root, write_compilers)
    # What these links lead to may have been trimmed.
    tools = toolchain.lay_out(root, variant, workspace)
    programs.binutils(root, tools)
    for name, (bundle, folder) in _SPARE.items():
        link(root / "spare" / name, fetch.tree(variant.known.bundles[bundle]) / folder / name)
    (scratch / "tmp").mkdir()
    pinned = cuda.libraries(variant)
    present = [name for name, bundle in pinned.items() if fetch.tree_path(bundle).is_dir()]
    libraries = add_libraries(root, variant, present)
    return Machine(root, variant, tools, (), libraries, (), Path(), {}, scratch)


def add_libraries(root: Path, variant: Variant, names: Collection[str]) -> dict[str, Path]:
    """Give CUDA_HOME some of NVIDIA's libraries, besides the usual ones."""
    trees = cuda.trees(variant, names)
    if variant.toolkit:
        cuda.lay_out(root / "cuda", fetch.tree(variant.toolkit), trees.values())
    return trees


def variables(machine: Machine, own: Mapping[str, str]) -> dict[str, str]:
    """`own` are the user's. Their CMake, make and Ninja win, and their compilers do not."""
    root, home, sysroot = machine.root, machine.cuda_home, machine.toolchain.sysroot
    ours = {BROKER: machine.scratch, "CC": root / "bin/gcc", "CXX": root / "bin/g++"}
    if home:
        ours |= dict.fromkeys(programs.CUDA_HOMES, home)
        ours |= dict.fromkeys(("CUDACXX", "PYTORCH_NVCC"), home / "bin/nvcc")
    lists = {
        "CMAKE_INCLUDE_PATH": [own.get("CMAKE_INCLUDE_PATH"), sysroot / "usr/include"],
        "CMAKE_LIBRARY_PATH": [own.get("CMAKE_LIBRARY_PATH"), sysroot / "lib"],
        "PATH": [root / "bin", home and home / "bin", own.get("PATH", os.defpath), root / "spare"],
    }
    joined = {name: os.pathsep.join(map(str, filter(None, each))) for name, each in lists.items()}
    return {**own, **joined, **{name: str(path) for name, path in ours.items()}}
