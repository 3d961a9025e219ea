"""The rules' own compilers and flags, for the steps that run outside Bazel."""

from __future__ import annotations

import functools
import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rules_torch.launcher import ROOT
from rules_torch.pins import fetch
from rules_torch.pins.fetch import files, store
from rules_torch.pins.variants import Variant
from rules_torch.projects.calls.results import digest
from rules_torch.projects.machine.folder import link
from rules_torch.projects.workspace import Workspace

_TARGET = "@rules_torch//bazel/private/calls:toolchain"
_RULES = ["bazel", "third_party", "toolchains"]
_RULES += [f"tools/rules_torch/{name}" for name in ("actions", "pins/fetch", "projects")]
_RELATIVE = re.compile(r"^(-B|--sysroot=|-Wl,-T,)?(?=(bazel-out|external)/)")


@dataclass(frozen=True)
class Toolchain:
    """`facts` is what bazel/private/calls/toolchain.bzl writes. `key` stands for all of it."""

    facts: Mapping[str, Any]
    key: str
    root: Path

    def absolute(self, words: Iterable[str]) -> list[str]:
        return [_RELATIVE.sub(lambda start: f"{start[0]}{self.root}/", word) for word in words]

    def flags(self, name: str) -> list[str]:
        return self.absolute(self.facts[name])

    def program(self, name: str) -> Path:
        """One of GCC's or binutils', such as `g++` or `ar`."""
        return self.root / (str(self.facts["driver"]).removesuffix("gcc") + name)

    @property
    def openmp(self) -> Path:
        """GCC's own runtime for it."""
        top = self.program("gcc").parents[1]
        return [*top.glob("lib/libgomp.so"), *top.glob("lib/gcc/*/*/libgomp.so")][0]

    @property
    def driver_stubs(self) -> list[Path]:
        return [self.root / path for path in self.facts["driver_stubs"]]

    @property
    def sysroot(self) -> Path:
        return self.root / str(self.facts["sysroot"])


@functools.cache
def _rules_digest() -> str:
    found = hashlib.sha256()
    for name, entry in (each for folder in _RULES for each in files.walk(ROOT / folder)):
        if entry.is_file() and not name.endswith(".pyc"):
            found.update(name.encode() + Path(entry).read_bytes())
    return found.hexdigest()


def key_of(variant: Variant, workspace: Workspace) -> str:
    return digest(_rules_digest(), variant.configs(), workspace.settings())


def lay_out(root: Path, variant: Variant, workspace: Workspace) -> Toolchain:
    """Give `root` the toolchain's files, at the paths that Bazel's actions have them."""
    key = key_of(variant, workspace)

    def fill(staged: Path) -> None:
        for path, built in workspace.outputs(_TARGET, variant).items():
            place = staged / ("toolchain.json" if path.endswith(".json") else path)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(built, place)

    folder = store.home() / "installed" / key[:32]
    store.create(folder, fill)
    facts = json.loads((folder / "toolchain.json").read_bytes())
    link(root / "bazel-out", folder / "bazel-out")
    for place, bundle in facts["repositories"].items():
        link(root / place, fetch.tree(variant.known.bundles[bundle]) if bundle else ROOT)
    return Toolchain(facts, key, root)
