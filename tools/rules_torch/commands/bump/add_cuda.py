"""A new CUDA version: its pins from NVIDIA's own list, and its limits from its own compiler."""

from __future__ import annotations

import dataclasses
import re
import subprocess
from pathlib import Path

from packaging.requirements import Requirement

from rules_torch.commands.bump import kernel_reuse, move, targets
from rules_torch.errors import Error
from rules_torch.pins import fetch, lock, variants
from rules_torch.pins.manifest import cuda
from rules_torch.pins.manifest.model import Manifest, Want
from rules_torch.pins.manifest.recipe import Recipe
from rules_torch.pins.resolve import versions
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State

# An empty wheel of NVIDIA's, whose requirements are the libraries of one release.
_RELEASE_LIST = "cuda-toolkit"


def add(state: State, text: str, registries: Registries) -> State:
    config = cuda.config_named(text)
    number, manifest = variants.version_of(config), state.manifest
    if f"{config}-toolkit" in manifest.wants:
        raise Error(f"CUDA {number} is in the manifest already. To move it: bump {config}-toolkit")
    release = manifest.releases.get(number) or cuda.Release(number, 0, (), (), {}, ())
    wants = {
        part: Want(f"{config}-{part}", "", "", cuda.specialize(item, part, release, "", ""))
        for name, item in manifest.recipes.items()
        if (part := name.removeprefix("cuda:")) != name
    }
    offered = registries.conda.versions(wants["toolkit"])
    toolkits = [version for version in offered if versions.in_series(version, number)]
    if not toolkits:
        raise versions.missing("CUDA", number, (v.rpartition(".")[0] for v in offered))
    model = _nearest(manifest, number)
    pins = {"toolkit": toolkits[-1], **_release_pins(number, wants, registries)}
    if number not in manifest.releases:
        manifest = _with_release(manifest, wants, pins, model, registries)
    limit = manifest.releases[number].max_gcc
    compilers = [w.name for w in manifest.wants.values() if re.fullmatch(r"gcc-\d+", w.name)]
    compilers = [name for name in compilers if int(name[4:]) <= limit]
    if not compilers:
        raise Error(
            f'CUDA {number} takes GCC up to {limit}. Add gcc-{limit} = "..." to [versions].'
        )
    shared = model.recipe.facts["gcc"] if model else ""  # The same GCC shares the CPU objects.
    table = {"gcc": shared if shared in compilers else max(compilers, key=versions.key), **pins}
    manifest = manifest.with_value(("cuda", config), table)
    for part in sorted(wants.keys() - pins.keys()):  # cuDNN and the like are released apart.
        other = model and manifest.wants.get(model.name.replace("toolkit", part))
        if model and not other:  # It came with a later CUDA.
            continue
        if offered := registries.of(wants[part]).versions(wants[part]):
            manifest = manifest.with_version(wants[part].name, offered[0])
            best = targets.newest(manifest, [manifest.wants[wants[part].name]], offered)
            known = other.version if other and other.version in offered else best
            manifest = manifest.with_version(wants[part].name, min(known, best, key=versions.key))
    return kernel_reuse.tested(move.add(state, manifest, registries), config)


def _nearest(manifest: Manifest, number: str) -> Want | None:
    """The toolkit to take after: the newest of the same major below `number`, else the nearest."""
    found = [
        w for w in manifest.wants.values() if cuda.config_of(w.name) and "cuda" in w.recipe.facts
    ]
    found.sort(key=lambda want: versions.key(want.version))
    found = [want for want in found if want.version[:2] == number[:2]] or found
    older = [want for want in found if versions.key(want.version) < versions.key(number)]
    return older[-1] if older else next(iter(found), None)


def _release_pins(number: str, wants: dict[str, Want], registries: Registries) -> dict[str, str]:
    files = registries.pypi.files(_RELEASE_LIST, Recipe(kind="pypi"))
    known = [v for v in files if versions.in_series(v, number) and not versions.is_prerelease(v)]
    if not known:
        raise versions.missing(_RELEASE_LIST, number, files)
    metadata = registries.pypi.index.describe(files[max(known, key=versions.key)])[1]
    listed = {
        requirement.name: specifier.version.removesuffix(".*")
        for requirement in map(Requirement, metadata.get_all("Requires-Dist", []))
        for specifier in requirement.specifier
        if specifier.operator in ("==", ">=")
    }
    return {
        part: listed[w.recipe.project] for part, w in wants.items() if w.recipe.project in listed
    }


def _with_release(
    manifest: Manifest,
    wants: dict[str, Want],
    pins: dict[str, str],
    model: Want | None,
    registries: Registries,
) -> Manifest:
    number = wants["toolkit"].recipe.series
    recipe = dataclasses.replace(wants["toolkit"].recipe, prepare="")
    recipe = recipe.filled({"version": pins["toolkit"]})
    toolkit = dataclasses.replace(wants["toolkit"], version=pins["toolkit"], recipe=recipe)
    locked = registries.conda.resolve(toolkit, None, {}, manifest.ban)
    archs, max_gcc = limits(fetch.tree(lock.parse(toolkit.name, locked)))
    usual = model.recipe.facts["release_archs"] if model else [a for a in archs if a.endswith(".0")]
    series = {
        part: ".".join(version.split(".")[:3])
        for part, version in pins.items()
        if not (own := wants[part].recipe.series) or not versions.in_series(version, own)
    }
    released = tuple(arch for arch in usual if arch in archs)
    return manifest.with_release(cuda.Release(number, max_gcc, tuple(archs), released, series, ()))


def limits(toolkit: Path) -> tuple[list[str], int]:
    """The architectures that a toolkit's nvcc accepts, and the newest GCC that its headers do."""
    command = [str(toolkit / "bin" / "nvcc"), "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    allowed = " ".join(re.findall(r"Allowed values for this option:([^.]*)", text))
    codes = {(int(a), b, suffix) for a, b, suffix in re.findall(r"'sm_(\d+)(\d)([a-z]?)'", allowed)}
    headers = "".join(path.read_text() for path in toolkit.glob("**/crt/host_config.h"))
    ceiling = re.search(r"#if __GNUC__ > (\d+)\s+#error", headers)
    if not codes or not ceiling:
        raise Error(
            f"cannot read the architectures and the GCC limit from the toolkit in {toolkit}. "
            "Write its table in recipes/cuda_releases.toml, and run this again."
        )
    return [f"{major}.{minor}{suffix}" for major, minor, suffix in sorted(codes)], int(ceiling[1])
