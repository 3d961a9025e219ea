"""What must agree between the pins. Nothing here needs a network."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rules_torch.pins.manifest.model import Manifest, Want
from rules_torch.pins.resolve import locks, versions
from rules_torch.pins.resolve.state import State

_LINUX = {"platform_system": "Linux", "sys_platform": "linux", "platform_machine": "x86_64"}
_IN_TOOLKIT = ("nvidia-cuda-cccl", "nvidia-cuda-cccl-cu12")  # Only headers.


def problems(state: State) -> list[str]:
    """Every disagreement, each as a sentence with its reason."""
    manifest = state.manifest
    found = [
        f"{want.entry} {want.version} {why}"
        for want in manifest.wants.values()
        if want.version and (why := objection(manifest, want, want.version))
    ]
    for name, lock in state.locks.items():
        for package in locks.packages(lock).values():
            if why := manifest.ban(package["name"], package["version"]):
                found.append(f"{name} has {package['name']} {package['version']}, banned: {why}")
    return list(dict.fromkeys([*found, *_wheel_requirements(state), *_runtimes(state)]))


def objection(manifest: Manifest, want: Want, version: str) -> str | None:
    """Why the bundle cannot have `version`, as the rest of a sentence that begins with it."""
    if why := manifest.ban(want.entry, version) or manifest.ban(want.name, version):
        return f"is banned: {why}"
    config, _, part = want.name.partition("-")
    toolkit = manifest.wants.get(f"{config}-toolkit")
    cuda = toolkit.recipe.facts["cuda"] if toolkit else ""
    if not versions.in_series(version, want.recipe.series):
        owner = f"CUDA {cuda} takes" if toolkit else "its recipe allows"
        fix = "Use --add-cuda for another CUDA." if toolkit else "Add an entry, or edit the recipe."
        return f"is outside the series {want.recipe.series} that {owner}. {fix}"
    if toolkit:
        return _cuda_objection(manifest, toolkit, want, part, version)
    if want.name.startswith("libgomp"):
        gccs = sorted(_of_platform(manifest, "gcc", want.name[7:]), key=lambda w: _major(w.version))
        # One that only `--gcc` chooses is left to the audit, which finds a missing symbol.
        usual = {each.recipe.facts.get("gcc") for each in manifest.wants.values()}
        for gcc in [*gccs[:1], *(each for each in gccs if each.name in usual)]:
            if _major(version) < _major(gcc.version):
                return f"is older than {gcc.name}, whose OpenMP code may call what it lacks."
    return None


def _cuda_objection(
    manifest: Manifest, toolkit: Want, want: Want, part: str, version: str
) -> str | None:
    release = manifest.releases[toolkit.recipe.facts["cuda"]]
    gcc = manifest.wants[toolkit.recipe.facts["gcc"]]
    if part == "toolkit" and _major(gcc.version) > release.max_gcc:
        return f"takes GCC up to {release.max_gcc}, and {gcc.name} is {gcc.version}."
    if part == "nvjitlink" and versions.key(version) < versions.key(release.version):
        return f"is older than CUDA {release.version}, whose libraries call what it lacks."
    oldest = min(release.release_archs, key=versions.key)
    for since, arch in want.recipe.oldest_arch.items():
        if versions.key(version) >= versions.key(since) and versions.key(oldest) < versions.key(
            arch
        ):
            return (
                f"needs a GPU of {arch} or later, as all from {since} do, and CUDA "
                f"{release.version} is released for {oldest}. Stay below {since}, or shorten "
                "release_archs."
            )
    return None


def _wheel_requirements(state: State) -> Iterator[str]:
    """pip installs one CUDA version's wheels together, so each must accept the others."""
    for name, lock in state.locks.items():
        prefix = name.partition("-")[0] + "-"
        for package in locks.packages(lock).values():
            for requirement in map(Requirement, package.get("requires", ())):
                if requirement.marker and not requirement.marker.evaluate(_LINUX):
                    continue
                needed = canonicalize_name(requirement.name)
                pinned = {
                    other: locks.packages(item)[needed]["version"]
                    for other, item in state.locks.items()
                    if other.startswith(prefix) and needed in locks.packages(item)
                }
                subject = f"{name} {package['version']} requires {needed}{requirement.specifier}"
                if not pinned and needed.startswith("nvidia-") and needed not in _IN_TOOLKIT:
                    yield f"{subject}, which no {prefix}* entry pins. Add a recipe and an entry."
                for other, version in pinned.items():
                    if not requirement.specifier.contains(version, prereleases=True):
                        yield f"{subject}, and {other} is {version}. Move both in one command."


def _runtimes(state: State) -> Iterator[str]:
    """The runtimes that reach a wheel must run on the oldest system that a wheel is built for."""
    wants = state.manifest.wants
    for name, want in wants.items():
        if name.startswith("libgomp"):
            for sysroot in _of_platform(state.manifest, "sysroot", name.removeprefix("libgomp")):
                if versions.key(want.recipe.glibc) > versions.key(sysroot.version):
                    yield (
                        f"{name} may need glibc {want.recipe.glibc}, above the manylinux ceiling "
                        f'of {sysroot.name}. Set glibc = "{sysroot.version}" in its recipe.'
                    )
        for package in locks.packages(state.locks.get(name)).values():
            static = name.startswith("gcc-") and package["name"].startswith("libstdcxx-devel")
            if static and package["version"] != want.version:
                yield (
                    f"{name} is {want.version} and its libstdc++ is {package['version']}. What "
                    "lies above the manylinux ceiling is linked from it, so they must be equal."
                )


def _of_platform(manifest: Manifest, family: str, suffix: str) -> list[Want]:
    """Such as the `gcc` bundles for `-aarch64`."""
    pattern = re.compile(rf"{family}-[\d.]+{re.escape(suffix)}")
    return [want for name, want in manifest.wants.items() if pattern.fullmatch(name)]


def _major(version: str) -> int:
    return versions.key(version)[0][1]
