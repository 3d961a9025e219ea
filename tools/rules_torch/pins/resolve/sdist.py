"""A project's source distribution, from the user's package indexes."""

from __future__ import annotations

import contextlib
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename
from packaging.version import Version

from rules_torch.errors import Error
from rules_torch.pins.resolve import versions


def download(name: str, specifier: str = "") -> Path:
    """Return the store's copy of the newest sdist that meets a specifier, such as `==1.5`."""
    from rules_torch.pins.resolve.index import File, Index  # Late, as it loads pip.

    try:
        wanted = SpecifierSet(specifier)
    except InvalidSpecifier:
        raise Error(f"{specifier!r} is no version. Write one like ==1.5.0 or >=1.5,<2.") from None
    exact = [each.version for each in wanted if each.operator == "==" and "*" not in each.version]
    index = Index()
    offered: dict[Version, File] = {}
    for file in sorted(index.files(name), key=lambda file: (file.yanked, file.name)):
        with contextlib.suppress(ValueError):  # A wheel.
            if exact or not file.yanked:
                offered.setdefault(parse_sdist_filename(file.name)[1], file)
    if not offered:
        raise Error(f"the package index has no sdist of {name}. Check the name, or give a folder.")
    fitting = sorted(wanted.filter(offered))
    if not fitting:
        raise versions.missing(f"the sdist of {name}", (exact or [specifier])[0], map(str, offered))
    # `==1.5` also admits 1.5+patched.
    named = [version for version in fitting if version in map(Version, exact)]
    return index.stored(offered[(named or fitting)[-1]])
