"""Expands lists of torches, CUDA versions and Pythons into the combinations that exist."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from rules_torch.errors import Error
from rules_torch.pins import archs, variants
from rules_torch.pins.variants import NATIVE, PLATFORMS, Variant, Variants

# In a list of CUDA versions: the one that each torch was built with, or the nearest pinned one.
ITS_OWN = "torch"


class Row(NamedTuple):
    """The values of `--torch`, `--cuda` and `--python`. An empty one is left to the rules."""

    torch: str
    cuda: str
    python: str


def expand(
    known: Variants,
    torches: Sequence[str],
    cudas: Sequence[str],
    pythons: Sequence[str],
    *,
    platform: str = NATIVE,
) -> tuple[list[Row], list[str]]:
    """The combinations that exist, and why each other does not. `cudas` holds configs.

    Python changes fastest, so that each build finds the libraries of the one before it.
    """
    suffix = PLATFORMS[platform]
    rows, reasons, pinned = [], [], known.torches_of(suffix)
    for name, cuda, python in itertools.product(torches or [""], cudas or [""], pythons or [""]):
        torch = pinned.get(name)
        if cuda == ITS_OWN and name == variants.NO_TORCH.name:
            raise Error("a build with no torch needs --cuda. Name a version, or cpu.")
        if cuda == ITS_OWN and torch:
            cuda = known.cuda_for(torch.cuda)
        name = variants.build_for(name, pinned, cuda or "cpu")
        torch = pinned.get(name)
        if why := torch and torch.objection(cuda or "cpu", python):
            reasons.append(f"for {platform}, {why}" if suffix else why)
        elif cuda in known.cudas and cuda not in known.cudas_of(suffix):
            reasons.append(f"{cuda} is not pinned for {platform}")
        else:
            rows.append(Row(name, cuda, python))
    return list(dict.fromkeys(rows)), list(dict.fromkeys(reasons))


def _checked(option: str, value: str, choices: Sequence[str], platform: str = NATIVE) -> str:
    if value not in choices:
        where = "" if platform == NATIVE else f" for {platform}"
        raise Error(
            f"{option}={value} is not pinned{where}. The choices are: {', '.join(choices)}."
        )
    return value


def cuda_named(text: str, known: Variants) -> str:
    config = variants.config_of(text)
    if config in (*known.cudas, ITS_OWN):
        return config
    return _checked("--cuda", text, ["cpu", *map(variants.version_of, known.cudas[1:])])


def combinations(
    known: Variants,
    torches: Sequence[str],
    cudas: Sequence[str],
    pythons: Sequence[str],
    arch_list: str = "",
    platform: str = NATIVE,
) -> tuple[list[Variant], list[str]]:
    """As `expand`, for options as they are typed. With no `cudas`, each torch takes its own."""
    suffix = PLATFORMS[_checked("--platform", platform, list(PLATFORMS))]
    pinned = known.torches_of(suffix) | {variants.NO_TORCH.name: variants.NO_TORCH}
    rows, reasons = expand(
        known,
        [_checked("--torch", name, list(pinned), platform) for name in torches],
        [cuda_named(text, known) for text in cudas or [ITS_OWN]],
        [_checked("--python", version, known.pythons_of(suffix), platform) for version in pythons],
        platform=platform,
    )
    if not rows:
        raise Error(f"there is nothing to build: {'; '.join(reasons)}.")
    found = []
    for torch, cuda, python in rows:
        toolkit = known.bundles.get(f"{cuda_named(cuda, known)}-toolkit")
        chosen = archs.parse(arch_list, toolkit) if toolkit else ()
        found.append(Variant(known, pinned[torch], cuda, python, chosen, platform))
    return found, reasons
