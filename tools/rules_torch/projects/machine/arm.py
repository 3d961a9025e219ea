"""Makes the machine pass for an Arm one. Its Python and its tools are still this machine's.

bazel/private/calls/arm_view.c answers `uname`, and runs what the build has compiled.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins import fetch
from rules_torch.pins.variants import Variant
from rules_torch.projects.calls.options import Kind, Option
from rules_torch.projects.machine import python
from rules_torch.projects.machine.folder import link
from rules_torch.projects.machine.toolchain import Toolchain

FOLDER = "arm"
TORCH = f"{FOLDER}/site-packages/torch"
_PATH = re.compile(r'[^,"=]*/[^,"]*')
_NAMES_PATHS = ("", "-I", "-L", "-Wl,", "-Xlinker", "-idirafter", "-include", "-iquote", "-isystem")


def lay_out(variant: Variant, toolchain: Toolchain, own: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that turn it on. `own` are the build's others."""
    folder, system = toolchain.root / FOLDER, toolchain.root / FOLDER / "system"
    if re.search(r"[\s:]", str(folder)):
        raise Error(
            f"a build for {variant.platform} cannot run in {toolchain.root}. "
            "Set TMPDIR to a folder with no space or colon in its path."
        )
    runtime = toolchain.program("gcc").parents[1] / "runtime"
    for library in (*toolchain.sysroot.glob("lib/*.so*"), *runtime.glob("*.so*")):
        link(system / "lib" / library.name, library)
    link(system / "lib64", Path("lib"))
    qemu = fetch.tree(variant.known.bundles["qemu"]) / "bin" / f"qemu-execve-{variant.platform}"
    command = shlex.join([str(qemu), "-U", "LD_PRELOAD", "-L", str(system), "-0"])
    (folder / "emulate").write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
    (folder / "emulate").chmod(0o755)
    link(folder / "view.so", toolchain.root / toolchain.facts["arm_view"])
    if variant.has_torch:
        python.small_torch((toolchain.root / TORCH).parent, variant)
    return {"LD_PRELOAD": f"{folder / 'view.so'} {own.get('LD_PRELOAD', '')}".strip()}


@dataclass(frozen=True)
class Twins:
    """A torch that the build can import is for x86-64, as are NVIDIA's packages beside it.

    The compilers get the target's files in their place. `folders` goes from one to the other.
    """

    folders: Mapping[Path, Path]

    @classmethod
    def of(cls, root: Path, site: Path) -> Twins:
        found = dict.fromkeys(site.glob("nvidia/*/lib"), root / "cuda/lib64")
        found[site / "torch"] = root / TORCH
        return cls({own.resolve(): twin for own, twin in found.items()})

    def _path(self, text: str, cwd: Path) -> str:
        real = Path(os.path.realpath(cwd / text))
        for own, twin in self.folders.items():
            if real.is_relative_to(own):
                return str(twin / real.relative_to(own))
        return text

    def option(self, option: Option, cwd: Path) -> Option:
        if not self.folders or option.name not in _NAMES_PATHS or option.kind is Kind.CODE:
            return option
        return option.with_value(_PATH.sub(lambda path: self._path(path[0], cwd), option.value))
