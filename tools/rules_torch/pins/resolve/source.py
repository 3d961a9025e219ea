"""Source bundles: their origins, and the one hash that each origin must give."""

from __future__ import annotations

import dataclasses
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.fetch import debian, source, transfer
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.lock import Bundle, Origin
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.resolve import locks, versions
from rules_torch.pins.resolve.debian import Archive
from rules_torch.pins.resolve.locks import Lock


def hash_of(bundle: Bundle, origin: Origin) -> str:
    """The content hash that one origin gives."""
    with tempfile.TemporaryDirectory() as folder:
        if origin.type == "debian":
            file = debian.get_origin(origin)
        else:
            file = Path(folder, origin.file)
            transfer.copy(origin.url, file)
        source.unpack(bundle, origin, file, Path(folder, "tree"))
        return source.content_hash(Path(folder, "tree"))


class Sources:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def versions(self, want: Want, package: str = "") -> list[str]:
        """The versions in Debian. The makers' archives have no index to ask."""
        origin = want.recipe.debian
        return sorted(self._archive.files(origin), key=versions.key) if origin else []

    def resolve(
        self,
        want: Want,
        old: Lock | None,
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> Lock:
        recipe = want.recipe
        makers = Origin("url", url=recipe.url, strip=recipe.strip)
        makers = dataclasses.replace(makers, content=recipe.unpatched.get(want.version, ""))
        origins = [makers] if recipe.url else []
        files = self._archive.files(recipe.debian) if recipe.debian else {}
        if recipe.debian and want.version in files:
            file = files[want.version]
            origins.append(Origin("debian", **vars(file), strip=recipe.debian.strip))
        if not origins:
            raise versions.missing(want.name, want.version, files)
        bundle = Bundle(want.name, "source", want.version, overlay=recipe.overlay)
        bundle = dataclasses.replace(bundle, include=recipe.include, exclude=recipe.exclude)
        try:
            digest = hash_of(bundle, origins[-1])  # Debian's, if there is one: it is signed.
        except transfer.UnavailableError as error:
            known = f" Debian has: {', '.join(files)}." if files else ""
            raise Error(
                f"cannot lock {want.name} {want.version}: {error}\n"
                f"Check the version, the recipe and the network.{known}"
            ) from None
        if origins[-1].type == "debian":
            sha1 = file_hash(debian.get_origin(origins[-1]), "sha1")
            origins[-1] = dataclasses.replace(origins[-1], sha1=sha1)
        entries: list[dict[str, Any]] = [
            {key: value for key, value in vars(origin).items() if value} for origin in origins
        ]
        return locks.assemble(want, recipe.license, {"sha256": digest, "origins": entries})
