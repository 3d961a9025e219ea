"""Pins the torches that a command is asked for, where no lock has them yet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from rules_torch.commands.bump import add_torch
from rules_torch.errors import Error
from rules_torch.launcher import invoke, pip_environments
from rules_torch.pins import lock, variants
from rules_torch.pins.fetch import pytorch_index, store
from rules_torch.pins.resolve import state
from rules_torch.pins.resolve.index import UnreachableError
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.variants import Variants

_VERSION = re.compile(r"\d+\.\d+(\.\d+)?\+\w+|\d+\.\d+\.\d+")


class _Pins:
    def __init__(self, folder: Path) -> None:
        self.known = variants.load(folder)
        self.added: state.State | None = None
        self._manifest, self._registries = folder.parent / "manifest.toml", Registries()

    def name_of(self, version: str) -> str:
        """The value of `--torch` for a version, which is pinned first if need be."""
        for name, torch in self.known.torches.items():
            if version in (torch.bundle.version, name.replace("-", "+")):
                return name
        before = self.added or state.load(self._manifest, state.OUR_MANIFEST)
        self.added = after = add_torch.add(before, version, "", Path(), self._registries)
        new = {n: lock.parse(n, after.locks[n]) for n in after.locks.keys() - before.locks.keys()}
        self.known = Variants({**self.known.bundles, **new})
        return min(new).removeprefix("torch-")

    def name_of_file(self, text: str) -> str:
        """A file may be built again under its name, so it is read each time and gets no lock."""
        path = invoke.working_directory() / Path(text).expanduser()
        if not path.is_file():
            raise Error(f"--torch={text}: there is no file {path}.")
        added = self.added
        name = self.name_of(str(pip_environments.stored(path)))
        self.added = added
        return name


def torches(
    folder: Path, typed: Sequence[str], cudas: Sequence[str], write: bool = True
) -> tuple[Variants, list[str]]:
    """The locks, and the value of `--torch` for each of `typed`, such as `2.13` or `2.13.0+cu126`.

    Each build that one of `cudas` needs is pinned too, if PyTorch publishes it. New locks go to
    `folder`. What is no version comes back as it is, for `matrix.combinations` to refuse.
    """
    with store.locked("torches"):
        pins, names = _Pins(folder), []
        for text in typed:
            if text.endswith(".whl"):
                names.append(pins.name_of_file(text))
                continue
            public, plus, local = text.partition("+")
            pinned = pins.known.torches.get(public)
            version = f"{pinned.bundle.version}{plus}{local}" if pinned else text
            is_version = text not in pins.known.torches and _VERSION.fullmatch(text)
            names.append(pins.name_of(version) if is_version else text)
        configs = [each for each in map(variants.config_of, cudas) if each in pins.known.cudas]
        chosen = [torch for name, torch in pins.known.torches.items() if name in names]
        builds = {torch.other_build(config) for torch in chosen for config in configs} - {""}
        for version in sorted(builds) if pytorch_index.is_on() else ():
            try:
                pins.name_of(version)
            except add_torch.NotPublishedError:
                continue
            except UnreachableError as error:
                raise Error(
                    f"cannot look for torch {version}: {error} To leave out the builds that are "
                    f"not pinned, set {pytorch_index.VARIABLE} to an empty text."
                ) from None
        if pins.added and write:
            state.write(state.files_of(pins.added))
    return pins.known, names
