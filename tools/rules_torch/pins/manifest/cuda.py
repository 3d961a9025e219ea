"""What is known about each CUDA release, from the `[release."X.Y"]` tables among the recipes."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass

from rules_torch.pins.manifest.document import Node
from rules_torch.pins.manifest.recipe import Recipe

CONFIG = re.compile(r"cu(\d{2})(\d+)")


@dataclass(frozen=True)
class Release:
    version: str
    max_gcc: int
    archs: tuple[str, ...]
    release_archs: tuple[str, ...]
    series: Mapping[str, str]  # The libraries that NVIDIA numbers apart from the release.
    packages: tuple[str, ...]  # More conda packages for the toolkit.


def parse(version: str, node: Node) -> Release:
    entries = node.children(("max_gcc", "archs", "release_archs", "series", "packages"))
    for key in ("max_gcc", "archs", "release_archs"):
        if key not in entries:
            raise node.error(f"CUDA {version} needs `{key}`.")
    if not entries["max_gcc"].text().isdecimal():
        raise entries["max_gcc"].error("max_gcc must be a major version, such as 13.")
    series = entries["series"].children() if "series" in entries else {}
    return Release(
        version=version,
        max_gcc=int(entries["max_gcc"].text()),
        archs=tuple(entries["archs"].text().split()),
        release_archs=tuple(entries["release_archs"].text().split()),
        series={name: entry.text() for name, entry in series.items()},
        packages=entries["packages"].texts() if "packages" in entries else (),
    )


def specialize(recipe: Recipe, part: str, release: Release, gcc: str) -> Recipe:
    """The recipe of one part (`toolkit`, `nccl`, ...) of one release."""
    major = release.version.split(".")[0]
    recipe = dataclasses.replace(recipe, series=release.series.get(part, recipe.series))
    if part == "toolkit":
        facts = {
            "cuda": release.version,
            "gcc": gcc,
            "archs": list(release.archs),
            "release_archs": list(release.release_archs),
        }
        packages = recipe.packages + release.packages
        recipe = dataclasses.replace(recipe, facts={**recipe.facts, **facts}, packages=packages)
    # From CUDA 13 on, the wheels of the toolkit's own libraries have no suffix.
    suffix = f"-cu{major}" if int(major) < 13 else ""
    return recipe.filled({"cuda": release.version, "cuda_major": major, "cuda_suffix": suffix})


def config_of(bundle: str) -> str:
    """`cu121` for `cu121-nccl`, and nothing for a bundle of no CUDA version."""
    config, dash, _ = bundle.partition("-")
    return config if dash and CONFIG.fullmatch(config) else ""
