"""The registry of each kind of bundle. Each is set up on first use."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Protocol

from rules_torch.pins.manifest.model import Want
from rules_torch.pins.resolve.debian import Archive, Binaries
from rules_torch.pins.resolve.locks import Lock
from rules_torch.pins.resolve.source import Sources

if TYPE_CHECKING:
    from rules_torch.pins.resolve.pypi import PyPI
    from rules_torch.pins.resolve.torch import Torches


class Registry(Protocol):
    def versions(self, want: Want, package: str = "") -> list[str]:
        """The versions of the bundle, or of one of its packages, oldest first."""

    def resolve(
        self,
        want: Want,
        old: Lock | None,
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> Lock:
        """The bundle's lock. Packages of `old` stay unless they must move."""


class Registries:
    """The imports are late, so that the commands that work offline start at once."""

    def __init__(self) -> None:
        self._archive = Archive()

    def of(self, want: Want) -> Registry:
        registry: Registry = self.torch if want.recipe.is_torch else getattr(self, want.recipe.kind)
        return registry

    @functools.cached_property
    def conda(self) -> Registry:
        from rules_torch.pins.resolve.conda import Conda

        return Conda(os.environ.get("RULES_TORCH_CONDA_CHANNEL") or "conda-forge")

    @functools.cached_property
    def pypi(self) -> PyPI:
        from rules_torch.pins.resolve.index import Index
        from rules_torch.pins.resolve.pypi import PyPI

        return PyPI(Index())

    @functools.cached_property
    def torch(self) -> Torches:
        from rules_torch.pins.resolve.torch import Torches

        return Torches(lambda: self.pypi.index)

    @functools.cached_property
    def source(self) -> Registry:
        return Sources(self._archive)

    @functools.cached_property
    def debian(self) -> Registry:
        return Binaries(self._archive)
