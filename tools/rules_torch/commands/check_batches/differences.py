"""Finds what a batch has made of a file that the file alone does not give."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rules_torch.commands.check_batches.objects import Definitions

# A batch has one of each for all its files, so only what they refer to can be compared.
_INITIALIZER = re.compile(r"_ZL?\d*__static_initialization_and_destruction|__tls_init|_ZTH")
# fmt turns the optimizer on for its own functions. Their registers then depend on what came before.
_OPTIMIZED = re.compile(r"_ZZ*N[KRO]*3fmt")
# These register a whole compilation unit.
_PER_UNIT = re.compile(
    r"_GLOBAL__sub_|.*__(sti_|nv_cudaEntity|nv_dummy|cudaUnregister|nv_module_id)"
)
# A type's name is the text of its own symbol, numbers and all.
_TYPE_NAME = "_ZTS"


class Difference(NamedTuple):
    """`file` has other code for `symbols` in its batch, because of one of `others`."""

    file: str
    symbols: list[str]
    others: list[str]


def _targets(definitions: Definitions, name: str) -> set[str]:
    return {target for _, each in definitions.get(name, []) for _, target in each.references}


def _differing(alone: Definitions, batch: Definitions) -> Iterator[tuple[str, str]]:
    for name, own in alone.items():
        if _PER_UNIT.match(name) or name.startswith(_TYPE_NAME):
            continue
        if _INITIALIZER.match(name):
            if not _targets(alone, name) <= _targets(batch, name):
                yield name, own[0][0]
        elif _OPTIMIZED.match(name):
            if name in batch and not _targets(alone, name) <= _targets(batch, name):
                yield name, own[0][0]
        elif name in batch or own[0][1].is_strong:
            there = [definition for _, definition in batch.get(name, [])]
            yield from ((name, real) for real, definition in own if definition not in there)


def find(batch: Definitions, members: Mapping[str, Definitions]) -> Iterator[Difference]:
    """Compare a batch with its members, which are in the batch's order."""
    for file, alone in members.items():
        if not (found := list(_differing(alone, batch))):
            continue
        new = {t for name, _ in found for t in _targets(batch, name) - _targets(alone, name)}
        new |= {name for name, _ in found}
        neighbours = [other for other in members if other != file]
        suspects = [other for other in neighbours if not new.isdisjoint(members[other])]
        # What only the batch's version calls is the best sign, and so comes first.
        callers = [o for o in suspects if not (new - alone.keys()).isdisjoint(members[o])]
        earlier = neighbours[: list(members).index(file)]
        others = callers or suspects or earlier or neighbours
        yield Difference(file, [real for _, real in found], others)
