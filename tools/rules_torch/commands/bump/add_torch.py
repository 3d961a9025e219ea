"""Another torch for extensions to build against: from an index, a URL or a file."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from rules_torch.commands.bump import move
from rules_torch.errors import Error
from rules_torch.pins import variants
from rules_torch.pins.fetch import transfer
from rules_torch.pins.manifest.document import Document
from rules_torch.pins.manifest.model import Manifest
from rules_torch.pins.resolve import torch, versions
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State


def _version_on_index(text: str, index: str, registries: Registries) -> str:
    """The newest release that starts with what was typed."""
    public, _, local = text.lower().removeprefix("torch==").removeprefix("v").partition("+")
    if not re.fullmatch(r"\d+\.\d+[\w.]*", public):
        raise Error(f"{text!r} is no torch version, URL or .whl file. Write it like 2.13.0.")
    offered = registries.torch.wheels(index, "x86_64")
    fitting = [
        version
        for version in sorted(offered, key=versions.key)
        if versions.in_series(version.partition("+")[0], public)
        and local in ("", version.partition("+")[2])
    ]
    releases = [v for v in fitting if not versions.is_prerelease(v.partition("+")[0])] or fitting
    if not releases:
        raise versions.missing("torch", text, offered)
    same = [v for v in releases if v.partition("+")[0] == releases[-1].partition("+")[0]]
    if len(same) > 1 and "+" in same[0]:
        raise Error(f"the index has several builds of torch {text}. Name one: {', '.join(same)}.")
    return same[0]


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
    version = (
        torch.version_of(name, "x86_64") if url else _version_on_index(text, index, registries)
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
    manifest = state.manifest
    if url or index or not re.fullmatch(r"torch-[\d.]+", entry):
        manifest = _with_recipe(manifest, entry, {"index": index, "url": url})
    return move.add(state, manifest.with_value(("versions", entry), version), registries)


def _with_recipe(manifest: Manifest, entry: str, origin: dict[str, str]) -> Manifest:
    model = manifest.recipes["torch-*"]
    table = {key: getattr(model, key) for key in ("kind", "project", "license", "overlay")}
    table |= {key: value for key, value in origin.items() if value}
    path = manifest.layers[-1].path.parent / "recipes" / "torch.toml"
    document = Document.read(path) if path.exists() else Document(path, b"")
    document = document.with_value((entry,), table | {"include": list(model.include)})
    return dataclasses.replace(manifest, extra_recipes=[document])
