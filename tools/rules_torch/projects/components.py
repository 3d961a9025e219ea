"""What a project's binaries are linked with, as the packer is to be told."""

from __future__ import annotations

import csv
import importlib.metadata
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rules_torch.formats import elf
from rules_torch.pins.lock import Bundle
from rules_torch.pins.variants import PLATFORMS
from rules_torch.projects.machine import cuda
from rules_torch.projects.machine.layout import Machine

_DATA = re.compile(r"^[^/]+\.data/(\w+)/")


def _markers(machine: Machine, bundle: Bundle) -> str:
    """As in third_party/nvidia/libraries.bzl: all wheels of one version must list the same."""
    arm = PLATFORMS["aarch64"]
    has_arm = bundle.name.removesuffix(arm) + arm in machine.variant.known.bundles
    return 'platform_system == "Linux"' + ' and platform_machine == "x86_64"' * (not has_arm)


def _pinned(
    machine: Machine, bundle: Bundle, libraries: Sequence[Path], **more: str
) -> dict[str, Any]:
    # The rules know no lock of a torch that was named by its file.
    own = [
        {"name": p.name, "version": p.version, "sha256": p.sha256, "purl": f"pkg:generic/{p.name}"}
        for p in bundle.packages
    ]
    return {
        "name": bundle.name,
        "version": bundle.version,
        "license": bundle.license,
        "pins": machine.toolchain.facts["downloads"].get(bundle.name, own),
        "linkage": "shared",
        "libraries": libraries,
        **more,
    }


def _nvidias(machine: Machine, torch: dict[str, Any]) -> Iterator[dict[str, Any]]:
    bundles = cuda.libraries(machine.variant)
    installs = machine.variant.torch.bundle.facts.get("installs", bundles)
    for name, tree in machine.libraries.items():
        bundle, libraries = bundles[name], sorted(tree.glob("**/lib/*.so*"))
        # Two pins of one library would clash, so torch's requirement stands for its own.
        own = {"requirement": f"{bundle.packages[0].name}=={bundle.version}"}
        own["markers"] = _markers(machine, bundle)
        required = (
            {"requirement": torch["requirement"]}
            if name in installs and torch["requirement"]
            else own
        )
        folder = str(libraries[0].parent.relative_to(tree))
        yield _pinned(machine, bundle, libraries, wheel_dir=folder, **required)


def _from_packages(machine: Machine, inputs: Sequence[Path]) -> Iterator[dict[str, Any]]:
    """The libraries of the build's other Python packages that a link has read."""
    site = machine.site_packages
    read = {os.path.realpath(path) for path in inputs if ".so" in path.name}
    for package in importlib.metadata.distributions(path=[str(site)]):
        # `files` would leave out those of `.data/data`, which lie in the environment's own folders.
        names = (row[0] for row in csv.reader((package.read_text("RECORD") or "").splitlines()))
        places = (_DATA.sub(lambda data: "../../../" * (data[1] == "data"), n) for n in names)
        files = [Path(os.path.normpath(site / name)) for name in places if ".so" in name]
        for folder in sorted({each.parent for each in files if os.path.realpath(each) in read}):
            yield {
                "name": package.name,
                "version": package.version,
                "linkage": "shared",
                "libraries": [each for each in files if each.parent == folder and elf.is_elf(each)],
                "requirement": f"{package.name}=={package.version}",
                "wheel_dir": os.path.relpath(folder, site),
            }


def _torch(machine: Machine) -> dict[str, Any]:
    if not machine.variant.has_torch:
        return {"libraries": [], "requirement": ""}
    bundle, own = machine.variant.torch.bundle, (machine.torch / "lib").glob("*.so")
    libraries = sorted(path for path in own if path.name.startswith(("libc10", "libtorch")))
    exact = f"torch=={bundle.version}"
    return _pinned(machine, bundle, libraries, requirement=exact, wheel_dir="torch/lib")


def of(machine: Machine, needed: Sequence[str], inputs: Sequence[Path]) -> list[dict[str, Any]]:
    """`needed` is what the wheel loads and lacks, and `inputs` what its links have read."""
    torch = _torch(machine)
    offered: dict[str, dict[str, Any]] = {}
    for each in (torch, *_nvidias(machine, torch), *_from_packages(machine, inputs)):
        offered = dict.fromkeys((path.name for path in each["libraries"]), each) | offered
    found, names = [torch] * machine.variant.has_torch, list(needed)
    for name in names:
        if name in offered and (each := offered[name]) is not torch:
            found += [each] * (each not in found)
            (path,) = (path for path in each["libraries"] if path.name == name)
            names += [more for more in elf.needed(path) if more not in names]
    has_static_cudart = any(path.name == "libcudart_static.a" for path in inputs)
    for each in machine.toolchain.facts["components"]:
        if has_static_cudart or not each["static_symbols"]:
            files = {str(machine.root / path): name for path, name in each["license_files"].items()}
            found.append(each | {"license_files": files})
    return sorted(found, key=lambda each: str(each["name"]))
