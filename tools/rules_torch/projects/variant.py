"""One combination of torch, CUDA and Python to build a project for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rules_torch.errors import Error
from rules_torch.pins.lock import Bundle
from rules_torch.pins.variants import Torch, Variants

_TOOLS = ["bazel", "gcc-11", "lld", "patchelf", "pypi-package", "sysroot-2.28"]
_CUDA_PARTS = ["toolkit", "cudart", "cublas", "curand", "cusolver", "cusparse"]


@dataclass(frozen=True)
class Variant:
    """`archs` is what the user asked for, as TORCH_CUDA_ARCH_LIST spells it. It may be empty."""

    known: Variants
    torch: Torch
    cuda: str
    python: str
    archs: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"torch {self.torch.bundle.version}, {self.cuda}, Python {self.python}"

    @property
    def toolkit(self) -> Bundle | None:
        return self.known.bundles.get(f"{self.cuda}-toolkit")

    @property
    def interpreter(self) -> Bundle:
        return self.known.bundles[f"python-{self.python}"]

    def flags(self) -> list[str]:
        """Bazel's flags that a workspace does not name.

        The rules would take the last two from the torch, and then build in a folder of that torch's
        own. Paths are in cache keys, so no other torch could use the results.
        """
        facts = self.torch.bundle.facts
        return [
            f"--python={self.python}",
            f"--cxx11_abi={str(facts['cxx11_abi']).lower()}",
            f"--@rules_torch//bazel/flags:cxx_standard={facts.get('cxx_standard', '17')}",
        ]

    def bundles(self) -> list[Bundle]:
        """What most builds of it download."""
        names = [*_TOOLS, self.interpreter.name, self.torch.bundle.name]
        names += [f"{self.cuda}-{part}" for part in _CUDA_PARTS]
        names += ["llvmlite"] if self.toolkit else []
        return [self.known.bundles[name] for name in names if name in self.known.bundles]


def read_archs(text: str) -> tuple[str, ...]:
    """`8.0;9.0+PTX` and `80,90` alike."""
    found = []
    for word in re.findall(r"[^\s,;]+", text):
        match = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d[af]?)(\+ptx)?", word.lower())
        if not match or int(match[1]) < 5:
            raise Error(f"{word!r} is no GPU architecture. Write a list such as 8.0,9.0+PTX.")
        found.append(f"{match[1]}.{match[2]}{'+PTX' if match[3] else ''}")
    return tuple(dict.fromkeys(found))


def _checked(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise Error(f"{option}={value} is not pinned. The choices are: {', '.join(choices)}.")
    return value


def cuda_config(text: str, known: Variants) -> str:
    """`cu130` for `13.0`."""
    config = text if text.startswith("c") else "cu" + text.replace(".", "")
    if config not in known.cudas:
        choices = ["cpu", *(f"{each[2:4]}.{each[4:]}" for each in known.cudas[1:])]
        _checked("--cuda", text, choices)
    return config


def combinations(
    known: Variants,
    torches: Sequence[str],
    cudas: Sequence[str],
    pythons: Sequence[str],
    archs: tuple[str, ...],
) -> tuple[list[Variant], list[str]]:
    """Those that exist, and why each other does not. With no `cudas`, each torch takes its own."""
    found, reasons = [], []
    for name in torches:
        torch = known.torches[_checked("--torch", name, list(known.torches))]
        for cuda in [cuda_config(text, known) for text in cudas or [known.cuda_for(torch.cuda)]]:
            for python in (_checked("--python", each, known.pythons) for each in pythons):
                if why := torch.objection(cuda, python):
                    reasons.append(why)
                else:
                    found.append(Variant(known, torch, cuda, python, archs * (cuda != "cpu")))
    if not found:
        raise Error(f"there is nothing to build: {'; '.join(dict.fromkeys(reasons))}.")
    for variant in found:
        offered = variant.toolkit.facts["archs"] if variant.toolkit else []
        for arch in variant.archs:
            if arch.removesuffix("+PTX") not in offered:
                raise Error(f"{variant.cuda} cannot compile for {arch}, only {' '.join(offered)}.")
    return found, list(dict.fromkeys(reasons))
