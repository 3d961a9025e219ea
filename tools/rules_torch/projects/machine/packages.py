"""Which Python packages a build has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins import lock
from rules_torch.pins.lock import Bundle, Package
from rules_torch.pins.variants import Variant
from rules_torch.projects.needs import LackingError, Needs

# The build has these in its own way.
_GIVEN = ("pip", "rules-torch", "torch")

NAME_A_TORCH = "Name one that goes with this CUDA, such as --torch=2.11."

# Gives the wheels that meet some requirements, for a Python.
Resolve = Callable[[Bundle, Sequence[str]], list[Package]]


def _requirements(texts: Iterable[str], variant: Variant) -> list[Requirement]:
    """Those that hold for the wheel's Python."""
    version = variant.interpreter.version
    python = {"python_full_version": version, "python_version": variant.python.removesuffix("t")}
    found = []
    for text in sorted(texts):
        try:
            found.append(Requirement(text))
        except InvalidRequirement:
            raise Error(f"{text!r} is no requirement, such as 'numpy>=2'.") from None
    applying = (each for each in found if not each.marker or each.marker.evaluate(python))
    return [each for each in applying if canonicalize_name(each.name) not in _GIVEN]


def unmet(texts: Iterable[str], packages: Sequence[Package], variant: Variant) -> list[Requirement]:
    has = {canonicalize_name(each.name): each.version for each in packages}
    return [
        each
        for each in _requirements(texts, variant)
        if each.url
        or not (version := has.get(canonicalize_name(each.name)))
        or not each.specifier.contains(version, prereleases=True)
    ]


def choose(
    variant: Variant, needs: Needs, ask: Resolve = pip_environments.resolve
) -> list[Package]:
    """The pinned setuptools and its usual company, and whatever else is asked for."""
    pinned = list(lock.named("pypi-setup").packages)
    lacking = unmet(needs.requires, pinned, variant)
    if not lacking and not needs.real_torch:
        return pinned
    wanted = list(map(str, _requirements(needs.requires, variant)))
    free = {str(canonicalize_name(each.name)) for each in lacking}
    if needs.real_torch and not variant.has_torch:
        raise Error(f"the build needs torch. {NAME_A_TORCH}")
    if needs.real_torch:
        torch = variant.known.torches[variant.torch.name].bundle  # One that runs here.
        pin = torch.facts.get("wheels", {}).get(variant.python)
        wanted.append(pip_environments.torch_wheel(torch.version, pin))
        free.add("setuptools")  # Some torches set it a ceiling.

    def resolve(*more: str) -> dict[str, Package]:
        kept = [p.name if p.name in free else f"{p.name}=={p.version}" for p in pinned]
        found = ask(variant.interpreter, [*wanted, *kept, *more])
        return {canonicalize_name(each.name): each for each in found}

    chosen = resolve()
    if Version(chosen["setuptools"].version) < Version("70.1"):
        # It has no bdist_wheel of its own, and neither has a later `wheel`.
        free.add("wheel")
        chosen = resolve("wheel<0.46")
    # NVIDIA's packages must be those that go with the torch.
    has_nvidias = variant.has_torch and any(name.startswith("nvidia-") for name in chosen)
    if not needs.real_torch and ("torch" in chosen or has_nvidias):
        raise LackingError(Needs(real_torch=True))
    return list(chosen.values())
