"""The CUDA versions, Pythons and torch wheels that the locks offer, and which go together.

bazel/private/extension/official.bzl refuses the same combinations at analysis.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rules_torch.pins import lock
from rules_torch.pins.resolve import versions


def series_of(version: str) -> str:
    """`2.13` for `2.13.0+cu126`."""
    return ".".join(re.findall(r"\d+", version)[:2])


def config_of(cuda: str | None) -> str:
    """`cu128` for `12.8`, and `cpu` for no version."""
    return "cu" + cuda.replace(".", "") if cuda else "cpu"


def python_of(wheel: str) -> str:
    """`3.14t` for a file whose ABI tag is cp314t."""
    return "3." + wheel.split("-")[-2].removeprefix("cp3")


@dataclass(frozen=True)
class Torch:
    """`name` is the value of `--torch`."""

    name: str
    bundle: lock.Bundle

    @property
    def cuda(self) -> str:
        """The config of the CUDA version that it was built with."""
        return config_of(self.bundle.facts.get("cuda"))

    def objection(self, cuda: str = "cpu", python: str = "") -> str | None:
        """Why no extension can be built for it with these, if so."""
        if cuda != "cpu" and cuda[:4] != self.cuda[:4]:
            return f"torch {self.name} is built for {self.cuda}, which does not go with {cuda}"
        pythons = self.bundle.facts.get("pythons", [python])
        if python and python not in pythons:
            return f"torch {self.name} has no wheel for Python {python}, only {', '.join(pythons)}"
        return None


@dataclass(frozen=True)
class Variants:
    bundles: Mapping[str, lock.Bundle]

    def _names(self, pattern: str) -> list[str]:
        matches = (re.fullmatch(pattern, name) for name in self.bundles)
        found = (match[1] for match in matches if match)
        return sorted(found, key=lambda name: (versions.key(name.removesuffix("t")), name))

    @property
    def cudas(self) -> list[str]:
        return ["cpu", *self._names(r"(cu\d+)-toolkit")]

    @property
    def pythons(self) -> list[str]:
        return self.pythons_of("")

    def pythons_of(self, suffix: str) -> list[str]:
        return self._names(rf"python-(3\.\d+t?){suffix}")

    @property
    def torches(self) -> dict[str, Torch]:
        names = self._names(r"torch-(.*)(?<!-aarch64)")
        return {name: Torch(name, self.bundles[f"torch-{name}"]) for name in names}

    def cuda_for(self, built_with: str) -> str:
        """That config if it is locked, else the nearest one of its major version."""
        same = [config for config in self.cudas if config[:4] == built_with[:4]]
        older = [config for config in same if versions.key(config) <= versions.key(built_with)]
        return (older[-1:] or same[:1] or [built_with])[0]


def load(*folders: Path) -> Variants:
    """Read our locks, overridden by those of the folders."""
    paths = {p.stem: p for folder in (lock.LOCKS, *folders) for p in folder.glob("*.json")}
    return Variants({name: lock.read(path) for name, path in sorted(paths.items())})
