"""The command line of `rules-torch wheel`, with defaults from the project and the environment."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rules_torch.commands.bump import add_torch
from rules_torch.errors import Error
from rules_torch.launcher import ROOT, invoke, workspace
from rules_torch.pins import matrix, variants
from rules_torch.pins.fetch import store
from rules_torch.pins.resolve import state
from rules_torch.pins.resolve.registries import Registries
from rules_torch.projects import active


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rules-torch wheel",
        description="Build audited manylinux wheels of a Python project, for each combination. It "
        "runs the project's own build, with your rights.",
        epilog="Arguments after -- go to Bazel, such as --remote_cache=URL.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a folder, an sdist, or NAME==VERSION")
    add("--torch", metavar="2.13,2.16", help="default: the active environment's")
    add("--cuda", metavar="13.0,cpu", help="default: each torch's own")
    add("--python", metavar="3.12,3.14t", help="default: the active environment's")
    add("--archs", metavar="8.0,9.0", help="default: the project's own list, else torch's")
    platforms = "|".join(variants.PLATFORMS)
    add("--platform", default=variants.NATIVE, metavar=platforms, help="default: %(default)s")
    add("-o", "--output", default="dist", metavar="FOLDER", help="default: %(default)s")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--env", **many, metavar="NAME[=VALUE]", help="a variable for the build")
    add("--with", **many, dest="requires", metavar="PACKAGE", help="one that the build uses")
    add("-C", "--config-setting", **many, metavar="KEY=VALUE", help="for the project's backend")
    add("-v", "--verbose", action="store_true", help="show the project's own output")
    add("--nvcc-flag", **many, metavar="FLAG", help="one more: --nvcc-flag=-DNAME")
    add("--cxx-flag", **many, metavar="FLAG", help="one more for C and C++ files")
    local = f"the part after +. Default: {variants.LOCAL_VERSION}. Empty for PyPI"
    add("--local-version", "--local_version", metavar="TEMPLATE", help=local)
    add("--torch-requirement", metavar="RANGE", help="in place of an exact one: torch=={torch}.*")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--dry-run", action="store_true", help="only list the combinations")
    mode("--plan", metavar="FILE", help="only write the compiles there, and estimate their cost")
    mode("--export", metavar="FOLDER", help="only write the workspace, with its BUILD file")
    # For the build backend.
    mode("--editable", action="store_true", help=argparse.SUPPRESS)
    mode("--sdist", action="store_true", help=argparse.SUPPRESS)
    add("--for", dest="interpreter", help=argparse.SUPPRESS)
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:split])
    options.bazel_flags = invoke.user_flags(arguments[split + 1 :])
    return options


def variables(entries: Sequence[str]) -> dict[str, str]:
    found = {}
    for name, equals, value in (entry.partition("=") for entry in entries):
        if not name or not (equals or name in os.environ):
            raise Error(f"--env {name} has no value, here or in your shell. Write NAME=VALUE.")
        found[name] = value if equals else os.environ[name]
    return found


def settings(entries: Sequence[str]) -> dict[str, str | list[str]]:
    """As pip passes them: a key that is repeated has a list."""
    found: dict[str, list[str]] = {}
    for key, equals, value in (entry.partition("=") for entry in entries):
        if not key or not equals:
            raise Error(f"-C {key}{equals}{value} is no setting. Write -C KEY=VALUE.")
        found.setdefault(key, []).append(value)
    return {key: values if values[1:] else values[0] for key, values in found.items()}


def lock_folder() -> Path:
    """That of the workspace that the command runs in, else one in the store."""
    own = invoke.workspace() / workspace.LOCKS
    is_own = invoke.workspace() != ROOT and workspace.uses_installed_rules(invoke.workspace())
    return own if is_own else store.home() / "torches" / workspace.LOCKS


def _words(option: str, text: str | None) -> list[str]:
    words = list(dict.fromkeys(re.findall(r"[^\s,;]+", (text or "").lower())))
    if text is not None and not words:
        raise Error(f"{option} is empty. Give it a value, or leave it out.")
    return words


def _torch_name(text: str) -> str:
    """The value of `--torch` for a name or an exact version. A version with no lock gets one."""
    for _ in range(2):
        known = variants.load(lock_folder()).torches
        exact = [name for name, torch in known.items() if torch.bundle.version == text]
        if text in known or exact or not re.fullmatch(r"\d+\.\d+\.\d+", text):
            break
        manifest = lock_folder().parent / "manifest.toml"
        with store.locked("torches"):
            before = state.load(manifest, state.OUR_MANIFEST)
            state.write(state.files_of(add_torch.add(before, text, "", Path(), Registries())))
    return exact[0] if exact and text not in known else text


def _from_active(found: active.Active, wants_cuda: bool) -> tuple[str, list[str]]:
    """The torch to build against, and the CUDA config."""
    name = _torch_name(found.torch)
    known = variants.load(lock_folder())
    torch, cuda = known.torches[name], known.cuda_for(variants.config_of(found.facts["cuda"]))
    same_abi = found.facts["cxx11_abi"] == torch.bundle.facts["cxx11_abi"]
    if not same_abi or (wants_cuda and torch.objection(cuda)):
        raise Error(
            f"{found.program} has a torch {found.torch} of another CUDA or C++ ABI than the "
            "package index's. Pin it with `rules-torch init` and `rules-torch bump --add-torch`, "
            "and name it with --torch."
        )
    return name, [cuda]


def chosen(options: argparse.Namespace, defaults: Mapping[str, str]) -> list[variants.Variant]:
    """The combinations to build. Also fills in the options that only the project gives."""
    for name, value in defaults.items():
        # A build backend's wheel is for the Python that calls it.
        is_fixed = name == "python" and options.interpreter
        if getattr(options, name.replace("-", "_")) is None and not is_fixed:
            setattr(options, name.replace("-", "_"), value)
    torches = [_torch_name(word) for word in _words("--torch", options.torch)]
    cudas, pythons = _words("--cuda", options.cuda), _words("--python", options.python)
    if not torches or not pythons:
        found = active.find(options.interpreter)
        pythons = pythons or [found.python]
        if not torches and options.sdist:
            torches, pythons = list(variants.load().torches)[-1:], ["3.12"]
        elif not torches and not found.torch:
            names = ", ".join(variants.load(lock_folder()).torches)
            raise Error(f"{found.program} has no torch. Name one with --torch: {names}.")
        elif not torches:
            name, own = _from_active(found, wants_cuda=not cudas)
            torches, cudas = [name], cudas or own
    archs = options.archs if _words("--archs", options.archs) else ""
    known = variants.load(lock_folder())
    result, left_out = matrix.combinations(known, torches, cudas, pythons, archs, options.platform)
    for why in left_out:
        print(f"Left out: {why}.", file=sys.stderr)
    return result
