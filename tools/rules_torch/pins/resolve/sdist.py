"""A project's source distribution, from the user's package indexes."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename
from packaging.version import Version

from rules_torch.errors import Error
from rules_torch.pins.resolve import versions

if TYPE_CHECKING:
    from rules_torch.pins.resolve.index import File, Index


class OnlyWheelsError(Error):
    """There is a wheel, and no source. If it `is_pure`, it has nothing compiled in it."""

    def __init__(self, what: str, wheels: Sequence[str]) -> None:
        self.is_pure = all(name.endswith("-none-any.whl") for name in wheels)
        super().__init__(f"{what} is built already, and has no sdist. Give its git URL or folder.")


def choose(
    index: Index, name: str, specifier: str, pythons: Sequence[str] = (), pre: bool = False
) -> tuple[Version, File]:
    """The newest sdist that meets a specifier, such as `==1.5`, and is for all of `pythons`."""
    try:
        wanted = SpecifierSet(specifier, prereleases=pre or None)
    except InvalidSpecifier:
        raise Error(f"{specifier!r} is no version. Write one like ==1.5.0 or >=1.5,<2.") from None
    exact = [each.version for each in wanted if each.operator == "==" and "*" not in each.version]
    files = [file for file in index.files(name) if exact or not file.yanked]
    offered: dict[Version, File] = {}
    for file in sorted(files, key=lambda file: (file.yanked, file.name)):
        with contextlib.suppress(ValueError):  # A wheel.
            offered.setdefault(parse_sdist_filename(file.name)[1], file)
    if not (fitting := sorted(wanted.filter(offered))):
        built = [each.name for each in files if each.wheel_version and each.wheel_version in wanted]
        if built:
            raise OnlyWheelsError(name + specifier, built)
        if not offered:
            raise Error(
                f"the package index has no sdist of {name}. Check the name, or give a folder."
            )
        raise versions.missing(f"the sdist of {name}", (exact or [specifier])[0], map(str, offered))
    usable = [each for each in fitting if all(map(offered[each].runs_on, pythons))]
    if not usable:
        raise Error(
            f"{name} {fitting[-1]} needs Python {offered[fitting[-1]].requires_python}, and is "
            f"wanted for {', '.join(pythons)}. Choose other Pythons, or another version."
        )
    # `==1.5` also admits 1.5+patched.
    version = ([each for each in usable if each in map(Version, exact)] or usable)[-1]
    return version, offered[version]


def download(name: str, specifier: str = "") -> Path:
    """Return the store's copy of the sdist that `choose` gives."""
    from rules_torch.pins.resolve.index import Index  # Late, as it loads pip.

    index = Index()
    return index.stored(choose(index, name, specifier)[1])
