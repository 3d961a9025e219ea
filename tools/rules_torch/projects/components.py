"""What a project's binaries are linked with, as the packer is to be told."""

from __future__ import annotations

import csv
import importlib.metadata
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from rules_torch.formats import elf
from rules_torch.pins.lock import Bundle, Package
from rules_torch.pins.variants import PLATFORMS
from rules_torch.projects.machine import cuda
from rules_torch.projects.machine.layout import Machine

_DATA = re.compile(r"^[^/]+\.data/(\w+)/")
_LIBRARY = re.compile(r"\.so|\.a$")
_LICENCE = re.compile(r"[^/]+\.dist-info/(?:licenses/|(?=COPYING|LICEN[CS]E|NOTICE))(.+)")

Component = dict[str, Any]


def _markers(machine: Machine, bundle: Bundle) -> str:
    """As in third_party/nvidia/libraries.bzl: all wheels of one version must list the same."""
    arm = PLATFORMS["aarch64"]
    has_arm = bundle.name.removesuffix(arm) + arm in machine.variant.known.bundles
    return 'platform_system == "Linux"' + ' and platform_machine == "x86_64"' * (not has_arm)


def _pins(packages: Iterable[Package]) -> list[dict[str, str]]:
    """For what the rules know no lock of."""
    return [
        {"name": p.name, "version": p.version, "sha256": p.sha256, "purl": f"pkg:generic/{p.name}"}
        for p in packages
    ]


def _pinned(machine: Machine, bundle: Bundle, libraries: Sequence[Path], **more: str) -> Component:
    return {
        "name": bundle.name,
        "version": bundle.version,
        "license": bundle.license,
        "pins": machine.toolchain.facts["downloads"].get(bundle.name) or _pins(bundle.packages),
        "linkage": "shared",
        "libraries": libraries,
        **more,
    }


def _torch(machine: Machine) -> Iterator[Component]:
    if machine.variant.has_torch:
        bundle, own = machine.variant.torch.bundle, (machine.torch / "lib").glob("*.so")
        libraries = sorted(path for path in own if path.name.startswith(("libc10", "libtorch")))
        exact = f"torch=={bundle.version}"
        yield _pinned(machine, bundle, libraries, requirement=exact, wheel_dir="torch/lib")


def _nvidias(machine: Machine, torch: Sequence[Component]) -> Iterator[Component]:
    bundles = cuda.libraries(machine.variant)
    installs = machine.variant.torch.bundle.facts.get("installs", bundles)
    for name, tree in machine.libraries.items():
        bundle, libraries = bundles[name], sorted(tree.glob("**/lib/*.so*"))
        required = {"requirement": f"{bundle.packages[0].name}=={bundle.version}"}
        required["markers"] = _markers(machine, bundle)
        if torch and name in installs:
            # Two pins of one library would clash, so torch's requirement stands for its own.
            required = {"requirement": torch[0]["requirement"]}
        folder = str(libraries[0].parent.relative_to(tree))
        yield _pinned(machine, bundle, libraries, wheel_dir=folder, **required)


def _from_packages(machine: Machine, inputs: Sequence[Path]) -> Iterator[Component]:
    """The libraries of the build's other Python packages that a link has read."""
    site = machine.site_packages
    read = {os.path.realpath(path) for path in set(inputs) if _LIBRARY.search(path.name)}
    for package in importlib.metadata.distributions(path=[str(site)]):
        # `files` would leave out those of `.data/data`, which lie in the environment's own folders.
        names = (row[0] for row in csv.reader((package.read_text("RECORD") or "").splitlines()))
        places = [_DATA.sub(lambda data: "../../../" * (data[1] == "data"), n) for n in names]
        files = [Path(os.path.normpath(site / name)) for name in places if _LIBRARY.search(name)]
        used = [each for each in files if os.path.realpath(each) in read]
        named = {"name": package.name, "version": package.version}
        if any(each.suffix == ".a" for each in used):
            own = canonicalize_name(package.name)
            found = filter(None, map(_LICENCE.fullmatch, places))
            yield named | {
                "license_files": {str(site / match[0]): match[1] for match in found},
                "pins": _pins(p for p in machine.packages if canonicalize_name(p.name) == own),
                "libraries": [],
            }
        for folder in sorted({each.parent for each in used if each.suffix != ".a"}):
            yield named | {
                "linkage": "shared",
                "libraries": [each for each in files if each.parent == folder and elf.is_elf(each)],
                "requirement": f"{package.name}=={package.version}",
                "wheel_dir": os.path.relpath(folder, site),
            }


def _runtimes(machine: Machine, inputs: Sequence[Path]) -> Iterator[Component]:
    """The toolchain's."""
    has_static_cudart = any(path.name == "libcudart_static.a" for path in inputs)
    for each in machine.toolchain.facts["components"]:
        libraries = [machine.root / path for path in each["libraries"]]
        if libraries or has_static_cudart or not each["static_symbols"]:
            files = {str(machine.root / path): name for path, name in each["license_files"].items()}
            yield each | {"libraries": libraries, "license_files": files}


def of(machine: Machine, needed: Sequence[str], inputs: Sequence[Path]) -> list[Component]:
    """`needed` is what the wheel loads and lacks, and `inputs` what its links have read."""
    torch = list(_torch(machine))
    others = [
        *_nvidias(machine, torch),
        *_from_packages(machine, inputs),
        *_runtimes(machine, inputs),
    ]
    offered: dict[str, Component] = {}
    for each in (*torch, *others):
        offered = dict.fromkeys((path.name for path in each["libraries"]), each) | offered
    found, names = [*torch, *(each for each in others if not each["libraries"])], list(needed)
    for name in names:
        if name in offered and (each := offered[name]) not in torch:
            found += [each] * (each not in found)
            (path,) = (path for path in each["libraries"] if path.name == name)
            names += [more for more in elf.needed(path) if more not in names]
    return sorted(found, key=lambda each: str(each["name"]))
