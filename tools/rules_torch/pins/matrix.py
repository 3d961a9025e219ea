"""Expands lists of torches, CUDA versions and Pythons into the combinations that exist."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from rules_torch.errors import Error
from rules_torch.pins import archs, variants
from rules_torch.pins.variants import Variant, Variants

# In a list of CUDA versions: the one that each torch was built with, or the nearest pinned one.
ITS_OWN = "torch"


class Row(NamedTuple):
    """The values of `--torch`, `--cuda` and `--python`. An empty one is left to the rules."""

    torch: str
    cuda: str
    python: str


def expand(
    known: Variants, torches: Sequence[str], cudas: Sequence[str], pythons: Sequence[str]
) -> tuple[list[Row], list[str]]:
    """The combinations that exist, and why each other does not. `cudas` holds configs.

    Python changes fastest, so that each build finds the libraries of the one before it.
    """
    rows, reasons, pinned = [], [], known.torches
    for name, cuda, python in itertools.product(torches or [""], cudas or [""], pythons or [""]):
        torch = pinned.get(name)
        if cuda == ITS_OWN and torch:
            cuda = known.cuda_for(torch.cuda)
        name = variants.build_for(name, pinned, cuda or "cpu")
        torch = pinned.get(name)
        if why := torch and torch.objection(cuda or "cpu", python):
            reasons.append(why)
        else:
            rows.append(Row(name, cuda, python))
    return list(dict.fromkeys(rows)), list(dict.fromkeys(reasons))


def _checked(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise Error(f"{option}={value} is not pinned. The choices are: {', '.join(choices)}.")
    return value


def _cuda(text: str, known: Variants) -> str:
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
) -> tuple[list[Variant], list[str]]:
    """As `expand`, for options as they are typed. With no `cudas`, each torch takes its own."""
    rows, reasons = expand(
        known,
        [_checked("--torch", name, list(known.torches)) for name in torches],
        [_cuda(text, known) for text in cudas or [ITS_OWN]],
        [_checked("--python", version, known.pythons) for version in pythons],
    )
    if not rows:
        raise Error(f"there is nothing to build: {'; '.join(reasons)}.")
    found = []
    for torch, cuda, python in rows:
        toolkit = known.bundles.get(f"{_cuda(cuda, known)}-toolkit")
        chosen = archs.parse(arch_list, toolkit) if toolkit else ()
        found.append(Variant(known, known.torches[torch], cuda, python, chosen))
    return found, reasons
