"""The build's PATH and its other variables."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from rules_torch.launcher import limits
from rules_torch.pins import fetch
from rules_torch.pins.variants import Variant
from rules_torch.projects.guest import client
from rules_torch.projects.machine import cmake
from rules_torch.projects.machine.folder import link
from rules_torch.projects.machine.toolchain import Toolchain

# 1980, the first date that a zip file can hold.
EPOCH = 315532800
CLIENT = shlex.join([sys.executable, "-I", "-S", client.__file__])
CUDA_HOMES = ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")

_COMPILERS = {"c++": "g++", "cc": "gcc", "cpp": "gcc -E", "g++": "g++", "gcc": "gcc"}
_BINUTILS = "addr2line ar as c++filt ld nm objcopy objdump ranlib readelf size strings strip"
# Builds are scripts, and these are what scripts are made of. No compiler or library is among them.
_FROM_THIS_MACHINE = """
    [ awk basename bash bzip2 cat chmod cmp comm cp curl cut date dd diff dirname du echo egrep env
    expr false fgrep find flock fold getconf git grep gunzip gzip head id install join ldd ln ls
    m4 md5sum mkdir mktemp mv nproc od paste patch perl printenv printf pwd readlink realpath rm
    rmdir sed seq sh sha1sum sha256sum sha512sum sleep sort split stat tac tail tar tee test timeout
    touch tr true uname uniq unzip wc wget which xargs xxd xz yes zcat
"""


def compilers(root: Path, variant: Variant, broker: str, check: str = "") -> None:
    """`broker` is the folder of our socket and `check` a first line, both as text for a shell."""
    places = {root / "bin" / name: words for name, words in _COMPILERS.items()}
    places |= {root / "cuda/bin/nvcc": "nvcc"} if variant.toolkit else {}
    for place, words in places.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        text = f'#!/bin/sh\n{check}exec {CLIENT} {broker} {words} "$@"\n'
        place.write_text(text, encoding="utf-8")
        place.chmod(0o755)


def binutils(root: Path, toolchain: Toolchain) -> None:
    for name in _BINUTILS.split():
        link(root / "bin" / name, toolchain.program(name))


def lay_out(root: Path, variant: Variant, toolchain: Toolchain) -> None:
    folder = root / "bin"
    compilers(root, variant, shlex.quote(str(root)))
    binutils(root, toolchain)
    for name, bundle in {"cmake": "cmake", "gmake": "make", "make": "make"}.items():
        link(folder / name, fetch.tree(variant.known.bundles[bundle]) / "bin" / bundle)
    for name in _FROM_THIS_MACHINE.split():
        if found := shutil.which(name, path=os.defpath) or shutil.which(name):
            link(folder / name, Path(found).absolute())


def variables(
    root: Path, variant: Variant, toolchain: Toolchain, own: Mapping[str, str]
) -> dict[str, str]:
    """`own` are the user's, which win. Their PATH comes after ours."""
    folders = [root / "env/bin", root / "bin", *[root / "cuda/bin"] * bool(variant.toolkit)]
    usual = {
        "CMAKE_BUILD_PARALLEL_LEVEL": limits.cores(),
        "CMAKE_INCLUDE_PATH": toolchain.sysroot / "usr/include",
        "CMAKE_LIBRARY_PATH": toolchain.sysroot / "lib",
        "CMAKE_PREFIX_PATH": root / "env",
        "CMAKE_TOOLCHAIN_FILE": root / cmake.TOOLCHAIN,
        "CUDA_VISIBLE_DEVICES": "",
        "HOME": root / "home",
        "LC_ALL": "C.UTF-8",
        "MAX_JOBS": limits.cores(),
        "PKG_CONFIG_LIBDIR": root / "home",
        "PYTHONHASHSEED": 0,
        "PYTHONPYCACHEPREFIX": root / "bytecode",
        "PYTHONUNBUFFERED": 1,
        "PYTHONUTF8": 1,
        "SOURCE_DATE_EPOCH": EPOCH,
        "TZ": "UTC",
        "VIRTUAL_ENV": root / "env",
    }
    fixed = {"PATH": os.pathsep.join(map(str, filter(None, [*folders, own.get("PATH")])))}
    fixed["TMPDIR"] = str(root / "tmp")
    if variant.toolkit:
        fixed |= dict.fromkeys(CUDA_HOMES, str(root / "cuda"))
    return {name: str(value) for name, value in {**usual, **own, **fixed}.items()}
