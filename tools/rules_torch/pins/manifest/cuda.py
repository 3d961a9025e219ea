"""What is known about each CUDA release, from the `[release."X.Y"]` tables among the recipes."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tomlkit

from rules_torch.errors import Error
from rules_torch.pins import variants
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
    kernel_reuse: tuple[str, ...] = ()  # The toolkit's versions that have passed that test.
    platforms: tuple[str, ...] = ()  # Besides x86-64, those whose libraries are locked.

    def table(self) -> dict[str, Any]:
        """What `parse` reads."""
        series = tomlkit.inline_table()
        series.update(self.series)
        found = {
            "max_gcc": self.max_gcc,
            "archs": " ".join(self.archs),
            "release_archs": " ".join(self.release_archs),
            "series": series,
            "packages": list(self.packages),
            "kernel_reuse": list(self.kernel_reuse),
            "platforms": list(self.platforms),
        }
        return {key: value for key, value in found.items() if value or key == "release_archs"}


def config_named(text: str) -> str:
    """`cu129` for a CUDA version as a person types it."""
    config = variants.config_of(text)
    if not CONFIG.fullmatch(config):
        raise Error(f"{text!r} is no CUDA version. Write it like 12.9 or cu129.")
    return config


def parse(version: str, node: Node) -> Release:
    entries = node.children([each.name for each in dataclasses.fields(Release)][1:])
    for key in ("max_gcc", "archs", "release_archs"):
        if key not in entries:
            raise node.error(f"CUDA {version} needs `{key}`.")
    if not entries["max_gcc"].text().isdecimal():
        raise entries["max_gcc"].error("max_gcc must be a major version, such as 13.")
    platforms = entries["platforms"].texts() if "platforms" in entries else ()
    if platforms not in ((), ("aarch64",)):
        raise entries["platforms"].error('platforms must be ["aarch64"], or be left out.')
    if platforms and int(version.partition(".")[0]) < 13:
        raise entries["platforms"].error(
            f"the aarch64 wheels of CUDA {version} lack the static runtime. Use CUDA 13 or later."
        )
    series = entries["series"].children() if "series" in entries else {}
    return Release(
        version=version,
        max_gcc=int(entries["max_gcc"].text()),
        archs=tuple(entries["archs"].text().split()),
        release_archs=tuple(entries["release_archs"].text().split()),
        series={name: entry.text() for name, entry in series.items()},
        packages=entries["packages"].texts() if "packages" in entries else (),
        kernel_reuse=entries["kernel_reuse"].texts() if "kernel_reuse" in entries else (),
        platforms=platforms,
    )


def specialize(recipe: Recipe, part: str, release: Release, gcc: str, version: str) -> Recipe:
    """The recipe of one part (`toolkit`, `nccl`, ...) of one release."""
    major = release.version.split(".")[0]
    recipe = dataclasses.replace(recipe, series=release.series.get(part, recipe.series))
    if part == "toolkit":
        facts: dict[str, Any] = {
            "cuda": release.version,
            "gcc": gcc,
            "archs": list(release.archs),
            "release_archs": list(release.release_archs),
        }
        if version in release.kernel_reuse:
            facts["kernel_reuse"] = True
        packages = recipe.packages + release.packages
        recipe = dataclasses.replace(recipe, facts={**recipe.facts, **facts}, packages=packages)
    # From CUDA 13 on, the wheels of the toolkit's own libraries have no suffix.
    suffix = f"-cu{major}" if int(major) < 13 else ""
    return recipe.filled({"cuda": release.version, "cuda_major": major, "cuda_suffix": suffix})


def config_of(bundle: str) -> str:
    """`cu121` for `cu121-nccl`, and nothing for a bundle of no CUDA version."""
    config, dash, _ = bundle.partition("-")
    return config if dash and CONFIG.fullmatch(config) else ""
