"""Runs a project's own setup.py for one variant, and returns what it declares."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins import fetch, lock
from rules_torch.pins.archs import torch_list
from rules_torch.pins.variants import Variant
from rules_torch.projects import source
from rules_torch.projects.table import Table
from rules_torch.projects.variant import read_archs

PLACEHOLDER = "rules_torch placeholder for "
_INSIDE = Path(__file__).with_name("inside")
_COMPILERS = ("c++", "cc", "g++", "gcc")
_OTHER_TOOLS = ("ar", "cargo", "clang", "clang++", "cmake", "gfortran", "ld", "make", "meson")
_INSTEAD = "Describe the modules with torch_extension, or in [tool.rules-torch]."


@dataclass(frozen=True)
class Project:
    """`given` has the folders that the rules supply themselves: torch, CUDA and Python."""

    root: Path
    # A wheel with a placeholder for each module, or an sdist.
    package: Path
    extensions: Sequence[Mapping[str, Any]]
    package_dirs: Mapping[str, str]
    site_packages: Path
    given: Sequence[Path]


@dataclass(frozen=True)
class Request:
    root: Path
    table: Table
    variables: Mapping[str, str]
    requires: Sequence[str]


def environment(variant: Variant, requires: Sequence[str], real_torch: bool) -> Path:
    """The pinned setuptools and its usual company, and whatever else is asked for."""
    packages = {each.name: each for each in lock.named("pypi-setup").packages}
    more = []
    for text in requires:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            raise Error(f"{text!r} is no requirement, such as 'numpy>=2'.") from None
        name = canonicalize_name(wanted.name)
        is_met = name in packages and packages[name].version in wanted.specifier
        if not is_met and name not in ("rules-torch", "torch"):
            more.append(text)
            packages.pop(name, None)
    if real_torch:
        torch = variant.torch.bundle
        pin = torch.facts.get("wheels", {}).get(variant.python)
        more.append(pip_environments.torch_wheel(torch.version, pin))
        packages.pop("setuptools", None)  # Some torches set it a ceiling.
    if not more:
        return pip_environments.create(variant.interpreter, list(packages.values()))
    more += ["setuptools", *(f"{name}=={each.version}" for name, each in packages.items())]
    return pip_environments.create(
        variant.interpreter, pip_environments.resolve(variant.interpreter, more)
    )


def _tools(variant: Variant, python: Path, scratch: Path) -> Path | None:
    """Fill `scratch/bin`. Returns CUDA_HOME."""
    gcc = next((fetch.tree(variant.known.bundles["gcc-11"]) / "bin").glob("*-gnu-gcc"))
    ninja = pip_environments.site_packages(python) / "scripts" / "ninja"
    real = dict.fromkeys(_COMPILERS, gcc) | {"ninja": ninja}
    if variant.toolkit:
        toolkit = fetch.tree(variant.toolkit)
        real["nvcc"] = toolkit / "bin" / "nvcc"
        (scratch / "include").symlink_to(toolkit / "targets/x86_64-linux/include")
        (scratch / "lib64").symlink_to(toolkit / "targets/x86_64-linux/lib")
    (scratch / "bin").mkdir()
    for name in {*real, *_OTHER_TOOLS}:
        words = [python, _INSIDE / "tool.py", scratch / "ran", name, real.get(name, "")]
        (scratch / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        (scratch / "bin" / name).chmod(0o755)
    return scratch if variant.toolkit else None


def _run(
    request: Request, variant: Variant, python: Path, real_torch: bool, command: str, scratch: Path
) -> tuple[dict[str, Any], subprocess.CompletedProcess[str]]:
    shutil.rmtree(scratch, ignore_errors=True)
    root, tools = scratch / "project", scratch / "tools"
    source.copy(request.root, root)
    tools.mkdir()
    home, torch = _tools(variant, python, tools), variant.torch.bundle
    listed = request.variables.get("TORCH_CUDA_ARCH_LIST") or torch.facts["archs"]
    build = ["build", f"--build-base={scratch / 'build'}"] * (command == "bdist_wheel")
    settings = {
        "archs": read_archs(torch_list(variant.archs) or listed) if home else [],
        "arguments": [*build, command, f"--dist-dir={scratch / 'dist'}"],
        "cuda": variant.toolkit and variant.toolkit.facts["cuda"],
        "cuda_home": home and str(home),
        "cxx11_abi": torch.facts["cxx11_abi"],
        "modules": request.table.extensions(root, bool(home)),
        "nvcc_flags": torch.facts.get("nvcc_flags", []),
        "placeholder": PLACEHOLDER,
        "real_torch": real_torch,
        "record": str(scratch / "record.json"),
        "torch_folder": str(fetch.tree(torch) / "torch"),
        "torch_version": f"{torch.version.partition('+')[0]}+{variant.cuda}",
    }
    (scratch / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    variables = {"HOME": str(scratch), "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
    variables |= {"SOURCE_DATE_EPOCH": "315532800", "CC": "gcc", "CXX": "g++", **request.variables}
    path = request.variables.get("PATH", os.defpath)
    variables["PATH"] = os.pathsep.join([str(tools / "bin"), str(python.parent), path])
    variables |= {"CUDA_HOME": str(home), "CUDA_PATH": str(home)} if home else {}
    variables |= {"TORCH_CUDA_ARCH_LIST": torch_list(variant.archs)} if variant.archs else {}
    result = subprocess.run(
        [python, _INSIDE / "run.py", scratch / "settings.json"],
        cwd=root,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    record = scratch / "record.json"
    return json.loads(record.read_bytes()) if record.is_file() else {}, result


def _check(record: Mapping[str, Any], result: subprocess.CompletedProcess[str], ran: Path) -> None:
    if ran.is_file():
        command = ran.read_text(encoding="utf-8").splitlines()[0][:200]
        raise Error(f"setup.py runs `{command}`, a step that cannot be followed. {_INSTEAD}")
    if custom := record.get("custom"):
        raise Error(f"setup.py {custom}, a step that cannot be followed. {_INSTEAD}")
    if result.returncode:
        said = "\n  ".join(result.stdout.strip().splitlines()[-15:])
        fix = "Pass the variables that it needs with --env, and the packages with --with."
        if used := [name for name in record.get("unknown", ()) if "cpp_extension" in name]:
            fix = f"It uses {used[-1]}, which cannot be followed. {_INSTEAD}"
        raise Error(f"setup.py failed:\n  {said}\n{fix}")
    built = {extension["name"] for extension in record["extensions"]}
    if skipped := [name for name in record["declared"] if name not in built]:
        raise Error(f"setup.py builds {skipped[0]} by a step of its own, or not at all. {_INSTEAD}")


def read(request: Request, variant: Variant, scratch: Path, sdist: bool = False) -> Project:
    requires, real_torch = [*request.table.build_requires, *request.requires], False
    while True:
        python = environment(variant, requires, real_torch)
        command = "sdist" if sdist else "bdist_wheel"
        record, result = _run(request, variant, python, real_torch, command, scratch)
        lacking = [name for name in record.get("unknown", ()) if "cpp_extension" not in name]
        if needs := [text for text in record.get("needs", ()) if text not in requires]:
            requires += needs
        elif lacking and not real_torch:
            message = f"setup.py uses {lacking[0]}, so it needs all of torch: several gigabytes."
            print(message, file=sys.stderr)
            real_torch = True
        else:
            break
    _check(record | ({"declared": []} if sdist else {}), result, scratch / "tools" / "ran")
    packages = sorted((scratch / "dist").glob("*"))
    if len(packages) != 1:
        raise Error("setup.py ended without a call of setup(). Is it the right file?")
    site = pip_environments.site_packages(python)
    given = [scratch / "tools", site / "torch", python.parents[1] / "include"]
    given += map(fetch.tree, [variant.torch.bundle, variant.interpreter])
    extensions, folders = record["extensions"], record["roots"]
    return Project(scratch / "project", packages[0], extensions, folders, site, given)
