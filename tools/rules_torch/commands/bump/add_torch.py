"""Another torch for extensions to build against: from an index, a URL or a file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rules_torch.commands.bump import move
from rules_torch.errors import Error
from rules_torch.pins import variants
from rules_torch.pins.fetch import pytorch_index, transfer
from rules_torch.pins.manifest.model import Manifest
from rules_torch.pins.manifest.recipe import PYTORCH
from rules_torch.pins.resolve import torch, versions
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State


class NotPublishedError(Error):
    """No index has that torch."""


def _fitting(public: str, local: str, offered: Iterable[str]) -> list[str]:
    return [
        version
        for version in sorted(offered, key=versions.key)
        if versions.in_series(version.partition("+")[0], public)
        and local in ("", version.partition("+")[2])
    ]


def _find(text: str, index: str, registries: Registries) -> tuple[str, str]:
    """The newest release that starts with what was typed, and its index.

    A build such as `+cu126` comes from PyTorch's index, unless pip's has it.
    """
    text = text.lower().removeprefix("torch==").removeprefix("v")
    public, _, local = text.partition("+")
    if not re.fullmatch(r"\d+\.\d+[\w.]*", public):
        raise Error(f"{text!r} is no torch version, URL or .whl file. Write it like 2.13.0.")
    offered = registries.torch.wheels(index, "x86_64")
    if not index and pytorch_index.folder_of(text) and not _fitting(public, local, offered):
        index = PYTORCH + local
        offered = registries.torch.wheels(index, "x86_64")
        if not _fitting(public, local, offered):
            newest = ", ".join(sorted(offered, key=versions.key)[-6:]) or "none"
            raise NotPublishedError(
                f"{transfer.shown(pytorch_index.address(local))} has no torch {text}. "
                f"Its newest are: {newest}. Choose another version or CUDA."
            )
    fitting = _fitting(public, local, offered)
    releases = [v for v in fitting if not versions.is_prerelease(v.partition("+")[0])] or fitting
    if not releases:
        raise versions.missing("torch", text, offered)
    same = [v for v in releases if v.partition("+")[0] == releases[-1].partition("+")[0]]
    if len(same) > 1 and "+" in same[0]:
        raise Error(f"the index has several builds of torch {text}. Name one: {', '.join(same)}.")
    return same[0], index


def _names(version: str, is_official: bool) -> Iterator[str]:
    """The values of `--torch` that it could get, shortest first."""
    public, _, local = version.partition("+")
    ending = f"-{local}" if local else "" if is_official else "-own"
    return (start + ending for start in (variants.series_of(public), public))


def add(state: State, text: str, index: str, here: Path, registries: Registries) -> State:
    """`here` is where a relative path starts."""
    text, url = text.strip(), ""
    if "://" in text or text.endswith(".whl"):
        path = here / Path(text).expanduser()
        if "://" not in text and not path.is_file():
            raise Error(f"there is no file {path}.")
        url = text if "://" in text else path.resolve().as_uri()
    if transfer.without_credentials(url or index) != (url or index):
        raise Error("the address holds a login, and the lock would keep it. Move it to ~/.netrc.")
    if url and index:
        raise Error("--index goes with a version. Leave it out, or give a version.")
    name = torch.file_name(url)
    version, index = (
        (torch.version_of(name, "x86_64"), "") if url else _find(text, index, registries)
    )
    if not version:
        raise Error(f"{name!r} is not named like a torch wheel for x86-64 Linux. Choose another.")
    wants = state.manifest.wants
    for want in wants.values():
        source = (want.version, want.recipe.index, want.recipe.url, want.recipe.platform)
        if want.recipe.is_torch and source == (version, index, url, "x86_64"):
            raise Error(f"torch {version} is pinned already. Use --torch={want.name[6:]}.")
    entries = [f"torch-{name}" for name in _names(version, not (url or index))]
    entry = next((entry for entry in entries if entry not in wants), None)
    if not entry:
        raise Error(f"{entries[-1]} is another torch already. Remove it from the manifest first.")
    machines = {entry: "x86_64"}
    has_arm_cuda = f"{pytorch_index.folder_of(version)}-cudart-aarch64" in wants
    if has_arm_cuda and not url and version in registries.torch.wheels(index, "aarch64"):
        machines[f"{entry}-aarch64"] = "aarch64"
    manifest = state.manifest
    for name, machine in machines.items():
        if url or index or not re.fullmatch(r"torch-[\d.]+", entry):
            own = {"series": variants.series_of(version), "index": index, "url": url}
            manifest = _with_recipe(manifest, name, machine, own)
        manifest = manifest.with_value(("versions", name), version)
    return move.add(state, manifest, registries)


def _with_recipe(manifest: Manifest, entry: str, machine: str, own: dict[str, str]) -> Manifest:
    model = manifest.recipes["torch-*"]
    table = {key: getattr(model, key) for key in ("kind", "project", "license", "overlay")}
    table |= {"platform": machine} if machine != model.platform else {}
    table |= {key: value for key, value in own.items() if value}
    document = manifest.own_recipes("torch.toml")
    return manifest.with_recipes(
        document.with_value((entry,), table | {"include": list(model.include)})
    )
