"""CUDA_HOME: the toolkit and NVIDIA's libraries in one tree, as NVIDIA's installer leaves them."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from pathlib import Path

from rules_torch.pins import fetch
from rules_torch.pins.lock import Bundle
from rules_torch.pins.variants import PLATFORMS, Variant
from rules_torch.projects.machine.folder import link, link_library

# torch's headers include these. The others are a gigabyte, which few projects need.
_ALWAYS = ("cublas", "cudart", "curand", "cusolver", "cusparse", "nvjitlink", "nvtx")
# We stand for the first two, and the last would ask this machine's GPU.
_NOT_LINKED = ("nvcc", "nvcc.profile", "__nvcc_device_query")
_PROFILE = """\
TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
"""
_CCCL = 'SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)\n'


def libraries(variant: Variant) -> dict[str, Bundle]:
    """All that are pinned for the variant's CUDA, by name."""
    bundles = variant.known.bundles
    named = {each.facts["library"] for each in bundles.values() if "library" in each.facts}
    wanted = {name: f"{variant.cuda}-{name}{PLATFORMS[variant.platform]}" for name in sorted(named)}
    return {name: bundles[bundle] for name, bundle in wanted.items() if bundle in bundles}


def on_demand(variant: Variant) -> frozenset[str]:
    return frozenset(libraries(variant)).difference(_ALWAYS)


def named_in(text: bytes, names: Collection[str]) -> frozenset[str]:
    lower = text.lower()
    return frozenset(name for name in names if name.encode() in lower)


def trees(variant: Variant, more: Collection[str]) -> dict[str, Path]:
    wanted = (*_ALWAYS, *more)
    return {name: fetch.tree(each) for name, each in libraries(variant).items() if name in wanted}


def lay_out(
    home: Path, toolkit: Path, library_trees: Collection[Path], stubs: Collection[Path] = ()
) -> None:
    """`stubs`: the driver's for another platform, which gets no library of the toolkit's."""
    for stub in stubs:
        link(home / "lib64/stubs" / stub.name, stub)
    (target,) = toolkit.glob("targets/*")
    for program in (toolkit / "bin").iterdir():
        if program.name not in _NOT_LINKED:
            link(home / "bin" / program.name, program)
    link(home / "nvvm", toolkit / "nvvm")
    link(home / "lib", Path("lib64"))
    # Some wheels of cuSPARSELt have a folder of their own.
    found = (tree.glob(pattern) for tree in library_trees for pattern in ("nvidia/*", "cusparselt"))
    for folder in (target, *itertools.chain(*found)):
        for header in folder.glob("include/*"):
            link(home / "include" / header.name, header)
        for library in () if stubs and folder == target else sorted(folder.glob("lib/*")):
            link_library(home / "lib64" / library.name, library)
    profile = _PROFILE + _CCCL * (home / "include" / "cccl").is_dir()
    if not (place := home / "bin" / "nvcc.profile").exists():  # Another command may be reading it.
        place.write_text(profile, encoding="utf-8")
