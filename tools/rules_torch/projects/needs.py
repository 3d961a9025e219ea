"""What a build turns out to need. It is given that, and run again."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Needs:
    # Python packages, and whether the small torch is not enough.
    requires: frozenset[str] = frozenset()
    real_torch: bool = False
    # Those of NVIDIA's libraries that are downloaded only on demand.
    libraries: frozenset[str] = frozenset()
    # The user's files and folders beside the project.
    paths: frozenset[Path] = frozenset()

    def __or__(self, other: Needs) -> Needs:
        return Needs(**{name: value | vars(other)[name] for name, value in vars(self).items()})


class LackingError(Exception):
    """Ends a run of the build."""

    def __init__(self, needs: Needs) -> None:
        super().__init__(needs)
        self.needs = needs
