"""torch wheels for extensions to build against. All that differs between them is read from them."""

from __future__ import annotations

import email
import re
import urllib.parse
import zipfile
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

from packaging import utils
from packaging.requirements import Requirement

from rules_torch.errors import Error
from rules_torch.formats import torch_wheel
from rules_torch.pins import variants
from rules_torch.pins.fetch import pytorch_index, transfer
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.manifest.recipe import PYTORCH
from rules_torch.pins.resolve import locks, versions
from rules_torch.pins.resolve.index import File, Index, UnreachableError
from rules_torch.pins.resolve.locks import Lock

_NVIDIA = re.compile(r"nvidia-(?:cuda-)?([a-z]+)(?:-cu\d+)?")


def installs(requirements: Iterable[str], machine: str) -> list[str]:
    """The NVIDIA libraries that pip installs with a torch."""
    linux = {"platform_system": "Linux", "sys_platform": "linux", "platform_machine": machine}
    found: set[str] = set()
    for each in map(Requirement, requirements):
        if not each.marker or each.marker.evaluate(linux | {"extra": ""}):
            match = _NVIDIA.fullmatch(utils.canonicalize_name(each.name))
            found |= {match[1]} if match else each.extras if each.name == "cuda-toolkit" else set()
    return sorted("cudart" if name == "runtime" else name for name in found)


def version_of(name: str, machine: str) -> str | None:
    """The version of a file that is torch for CPython on Linux."""
    try:
        project, version, _, tags = utils.parse_wheel_filename(name)
    except ValueError:
        return None
    platform = re.compile(rf"(many)?linux.*_{machine}")
    fits = any(tag.abi.startswith("cp3") and platform.fullmatch(tag.platform) for tag in tags)
    return str(version) if fits and project == "torch" else None


def file_name(url: str) -> str:
    return urllib.parse.unquote(urllib.parse.urlsplit(url).path).rpartition("/")[2]


class Torches:
    def __init__(self, configured: Callable[[], Index]) -> None:
        self._configured = configured
        self._others: dict[str, Index] = {}

    def index(self, name: str) -> Index:
        """`name` is a recipe's `index`."""
        is_pytorchs = name.startswith(PYTORCH)
        url = pytorch_index.address(name.removeprefix(PYTORCH)) if is_pytorchs else name
        if url and url not in self._others:
            self._others[url] = Index(url, is_bucket=is_pytorchs)
        return self._others[url] if url else self._configured()

    def wheels(self, index: str, machine: str) -> dict[str, dict[str, File]]:
        """By version, and then by Python. Of several builds of one file, the last counts."""
        found: dict[str, dict[str, File]] = {}
        try:
            files = self.index(index).files("torch")
        except UnreachableError as error:
            if not index.startswith(PYTORCH):
                raise
            raise UnreachableError(f"{error} That goes in {pytorch_index.VARIABLE}.") from None
        for file in sorted(files, key=lambda file: (file.name.count("-"), file.name)):
            if not file.yanked and (version := version_of(file.name, machine)):
                found.setdefault(version, {})[variants.python_of(file.name)] = file
        return found

    def versions(self, want: Want, package: str = "") -> list[str]:
        if want.recipe.url:
            return []
        local = want.version.partition("+")[2]
        offered = self.wheels(want.recipe.index, want.recipe.platform)
        return sorted((v for v in offered if v.partition("+")[2] == local), key=versions.key)

    def resolve(
        self,
        want: Want,
        old: Lock | None,
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> Lock:
        recipe, more = want.recipe, {}
        if recipe.url:
            path = self._configured().stored(File(file_name(recipe.url), recipe.url, {}))
            file = File(path.name, recipe.url, {"sha256": path.parent.name})
            size, wheels = path.stat().st_size, {variants.python_of(file.name): file}
            stream: IO[bytes] = path.open("rb")
        else:
            offered = self.wheels(recipe.index, recipe.platform)
            if want.version not in offered:
                raise versions.missing("torch", want.version, offered)
            pythons = sorted(offered[want.version], key=lambda p: (int(p[2:].rstrip("t")), p))
            index = self.index(recipe.index)
            wheels = {python: index.pinned(offered[want.version][python]) for python in pythons}
            # Headers, and what the libraries export, are the same for every Python.
            file, more = wheels.get("3.12") or wheels[pythons[0]], {"pythons": pythons}
            size, stream = index.open(file)
        with stream:
            facts = _facts(file.name, stream, recipe.platform)

        def pin(each: File) -> dict[str, str]:
            place = {"url": transfer.without_credentials(each.url)}
            if recipe.index.startswith(PYTORCH):
                place = {"subdir": recipe.index.removeprefix(PYTORCH)}
            named = place if recipe.index or recipe.url else {}
            return {"file": each.name, "sha256": each.hashes["sha256"], **named}

        package = {"name": "torch", "version": want.version, **pin(file), "size": size}
        content = {
            "facts": facts | more | {"wheels": {key: pin(each) for key, each in wheels.items()}},
            "packages": [package | {"license": recipe.license}],
        }
        return locks.assemble(want, recipe.license, content)


def _facts(name: str, stream: Any, machine: str) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(stream) as wheel:
            metadata = wheel.read("-".join(name.split("-")[:2]) + ".dist-info/METADATA")
            required = email.message_from_bytes(metadata).get_all("Requires-Dist", [])
            return torch_wheel.facts(wheel.read) | {"installs": installs(required, machine)}
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise Error(f"cannot read {name} as a torch wheel: {error}. Choose another.") from None
