"""The CUDA versions, Pythons and torch wheels that the locks offer, and their combinations.

What goes with what is decided by the rules' own bazel/flags/compatibility.bzl.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins import lock, starlark
from rules_torch.pins.archs import Arch
from rules_torch.pins.resolve import versions

_RULES = starlark.load("compatibility.bzl")
_LOCAL = starlark.load("local_version.bzl")

# The default template of an extension's version after the +.
LOCAL_VERSION: str = _LOCAL.FOR_EXTENSIONS

# The platforms that extensions are built for, and what ends the names of their bundles.
NATIVE = "x86_64"
PLATFORMS = {NATIVE: "", "aarch64": "-aarch64"}

_TOOLS = ["bazel", "gcc-11", "lld", "patchelf", "pypi-package"]
_CUDA_PARTS = ["cudart", "cublas", "curand", "cusolver", "cusparse"]


def series_of(version: str) -> str:
    """`2.13` for `2.13.0+cu126`."""
    return ".".join(re.findall(r"\d+", version)[:2])


def config_of(cuda: str | None) -> str:
    """`cu128` for `12.8` or `cu128`, and `cpu` for no version. Other text is only lower-cased."""
    return str(_RULES.cuda_config(cuda or "cpu"))


def version_of(config: str) -> str:
    """`12.8` for `cu128`."""
    return str(_RULES.cuda_version(config))


def same_major(config: str, other: str) -> bool:
    return bool(_RULES.same_major(config, other))


def python_of(wheel: str) -> str:
    """`3.14t` for a file whose ABI tag is cp314t."""
    return "3." + wheel.split("-")[-2].removeprefix("cp3")


@dataclass(frozen=True)
class Torch:
    """`name` is the value of `--torch`."""

    name: str
    bundle: lock.Bundle

    @property
    def cuda(self) -> str:
        """The config of the CUDA version that it was built with."""
        return str(_RULES.built_with(self.bundle.facts))

    def objection(self, cuda: str = "cpu", python: str = "") -> str | None:
        """Why no extension can be built for it with these, if so."""
        why: str | None = _RULES.objection(self.name, self.bundle, cuda, python)
        return why

    def other_build(self, cuda: str) -> str:
        """The version on PyTorch's own index that this CUDA needs in its place, if any."""
        return str(_RULES.other_build(self.name, self.bundle, cuda))


# For a project that does not build against torch.
NO_TORCH = Torch("none", lock.Bundle("", "", "", facts={"cxx11_abi": True, "pybind11": {}}))


def build_for(name: str, torches: Mapping[str, Torch], cuda: str) -> str:
    """The name of the build of a torch that goes with a CUDA config, if it is pinned."""
    return str(_RULES.build_for(name, {key: each.bundle for key, each in torches.items()}, cuda))


@dataclass(frozen=True)
class Variants:
    bundles: Mapping[str, lock.Bundle]

    def _names(self, pattern: str) -> list[str]:
        matches = (re.fullmatch(pattern, name) for name in self.bundles)
        found = (match[1] for match in matches if match)
        return sorted(found, key=lambda name: (versions.key(name.removesuffix("t")), name))

    @property
    def cudas(self) -> list[str]:
        return ["cpu", *self._names(r"(cu\d+)-toolkit")]

    def cudas_of(self, suffix: str) -> list[str]:
        return [cuda for cuda in self.cudas if _RULES.has_cuda(cuda, suffix, self.bundles)]

    @property
    def pythons(self) -> list[str]:
        return self.pythons_of("")

    def pythons_of(self, suffix: str) -> list[str]:
        return self._names(rf"python-(3\.\d+t?){suffix}")

    @property
    def torches(self) -> dict[str, Torch]:
        return self.torches_of("")

    def torches_of(self, suffix: str) -> dict[str, Torch]:
        names = self._names(rf"torch-(.*)(?<!-aarch64){suffix}")
        return {name: Torch(name, self.bundles[f"torch-{name}{suffix}"]) for name in names}

    def cuda_for(self, built_with: str) -> str:
        """That config if it is locked, else the nearest one of its major version."""
        same = [config for config in self.cudas if same_major(config, built_with)]
        older = [config for config in same if versions.key(config) <= versions.key(built_with)]
        return (older[-1:] or same[:1] or [built_with])[0]


@dataclass(frozen=True)
class Variant:
    """What one build of an extension is for.

    `archs` is empty unless the user chose some. `torch` is that of `platform`, a key of PLATFORMS.
    """

    known: Variants
    torch: Torch
    cuda: str
    python: str
    archs: tuple[Arch, ...] = ()
    platform: str = NATIVE
    # The user has named no torch, so the wheel gets none unless the build uses it.
    assumes_torch: bool = False

    def __str__(self) -> str:
        torch = f"torch {self.torch.bundle.version}" if self.has_torch else "no torch"
        text = f"{torch}, {self.cuda}, Python {self.python}"
        return text if self.platform == NATIVE else f"{text}, {self.platform}"

    @property
    def has_torch(self) -> bool:
        return self.torch is not NO_TORCH

    @property
    def is_cross(self) -> bool:
        return self.platform != NATIVE

    @property
    def toolkit(self) -> lock.Bundle | None:
        return self.known.bundles.get(f"{self.cuda}-toolkit")

    @property
    def interpreter(self) -> lock.Bundle:
        """The one that runs on this machine."""
        return self.known.bundles[f"python-{self.python}"]

    def for_target(self, name: str) -> lock.Bundle:
        """The platform's form of a bundle, such as `python-3.12`."""
        return self.known.bundles[name + PLATFORMS[self.platform]]

    def fill(self, template: str, source: str) -> str:
        """A local version or a requirement, from a template that was written at `source`."""
        torch = self.torch.bundle
        abi = torch.facts["cxx11_abi"]
        usual = LOCAL_VERSION if self.has_torch else _LOCAL.FOR_PACKAGES
        template = usual if template == LOCAL_VERSION else template
        template = template.replace(_LOCAL.TARGETS_OWN, usual)
        if "{torch" in template and not self.has_torch:
            raise Error(f"{source} is {template}, and the build uses no torch. Take that part out.")
        return str(_LOCAL.fill(template, source, [self.cuda], torch.version, abi))

    def configs(self) -> list[str]:
        """Bazel's flags that choose its toolchain."""
        names = [self.cuda] if self.platform == NATIVE else [self.cuda, self.platform]
        return [f"--config={name}" for name in names]

    def flags(self) -> list[str]:
        """Bazel's flags that a workspace does not name.

        The rules would take the last two from the torch, and then build in a folder of that torch's
        own. Paths are in cache keys, so no other torch could use the results.
        """
        facts = self.torch.bundle.facts
        return [
            *([] if self.platform == NATIVE else [f"--config={self.platform}"]),
            f"--python={self.python}",
            f"--cxx11_abi={str(facts['cxx11_abi']).lower()}",
            f"--@rules_torch//bazel/flags:cxx_standard={facts.get('cxx_standard', '17')}",
        ]

    def bundles(self) -> list[lock.Bundle]:
        """What most builds of it download."""
        own = ["sysroot-2.28", f"python-{self.python}"]
        own += [] if self.platform == NATIVE else ["gcc-14"]
        own += [f"{self.cuda}-{part}" for part in _CUDA_PARTS]
        names = [*_TOOLS, self.interpreter.name, self.torch.bundle.name, f"{self.cuda}-toolkit"]
        names += [name + PLATFORMS[self.platform] for name in own]
        names += ["qemu"] if self.is_cross else []
        names += ["llvmlite"] if self.toolkit else []
        pinned = self.known.bundles
        return [pinned[name] for name in dict.fromkeys(names) if name in pinned]


def load(*folders: Path) -> Variants:
    """Read our locks, overridden by those of the folders."""
    paths = {p.stem: p for folder in (lock.LOCKS, *folders) for p in folder.glob("*.json")}
    return Variants({name: lock.read(path) for name, path in sorted(paths.items())})
