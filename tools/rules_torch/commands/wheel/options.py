"""The command line of `rules-torch wheel`, with defaults from the project and the environment."""

from __future__ import annotations

import argparse
import dataclasses
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rules_torch.commands.bump import on_demand
from rules_torch.commands.doctor import gpus
from rules_torch.errors import Error
from rules_torch.launcher import ROOT, invoke, workspace
from rules_torch.pins import matrix, variants
from rules_torch.pins.fetch import store
from rules_torch.projects import active

_NATIVE = re.compile(r"(?i)\bnative\b( ?\+ptx)?")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rules-torch wheel",
        description="Build audited manylinux wheels of Python projects, for each combination. It "
        "runs each project's own build, with your rights.",
        epilog="Arguments after -- go to Bazel, such as --remote_cache=URL.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    forms = "a folder, an sdist, a URL, git+URL@REF, or a name such as NAME==VERSION"
    add("sources", nargs="*", metavar="SOURCE", help=forms)
    add("-r", "--requirement", **many, dest="files", metavar="FILE", help="sources, as for pip")
    add("--torch", metavar="2.13,2.16", help="or a wheel, or none. Default: the active one")
    add("--cuda", metavar="13.0,cpu", help="default: each torch's own")
    add("--python", metavar="3.12,3.14t", help="default: the active environment's")
    add("--archs", metavar="8.0,9.0", help="or native. Default: the project's list, else torch's")
    platforms = "|".join(variants.PLATFORMS)
    add("--platform", default=variants.NATIVE, metavar=platforms, help="default: %(default)s")
    add("-o", "--output", default="dist", metavar="FOLDER", help="default: %(default)s")
    add("--keep-going", action="store_true", help="after a failure, build the rest")
    add("--upload", action="store_true", help="also send earlier results to the remote cache")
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
    options, unknown = parser.parse_known_intermixed_args(arguments[:split])
    # argparse takes an option with a space in it for a source.
    if unknown := [*(each for each in options.sources if each.startswith("--")), *unknown]:
        parser.error(f"unknown options: {shlex.join(unknown)}. Bazel's go after --")
    if not options.sources and not options.files:
        parser.error("name a SOURCE, such as ., or a file of them with -r")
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


def words(option: str, text: str | None) -> list[str]:
    found = list(dict.fromkeys(re.findall(r"[^\s,;]+", (text or "").lower())))
    if text is not None and not found:
        raise Error(f"{option} is empty. Give it a value, or leave it out.")
    return found


def _torches(
    options: argparse.Namespace, typed: Sequence[str], cudas: Sequence[str]
) -> tuple[variants.Variants, list[str]]:
    return on_demand.torches(lock_folder(), typed, cudas, write=not options.dry_run)


def _from_active(options: argparse.Namespace, found: active.Active) -> list[str]:
    """The CUDA config that goes with the environment's torch."""
    cuda = variants.load(lock_folder()).cuda_for(variants.config_of(found.facts["cuda"]))
    wants_cuda = options.cuda is None
    known, (name,) = _torches(options, [found.torch], [cuda] * wants_cuda)
    torch = known.torches[variants.build_for(name, known.torches, cuda if wants_cuda else "cpu")]
    same_abi = found.facts["cxx11_abi"] == torch.bundle.facts["cxx11_abi"]
    if not same_abi or (wants_cuda and torch.objection(cuda)):
        raise Error(
            f"{found.program} has a torch {found.torch} of another CUDA or C++ ABI than the "
            "package index's. Pin it with `rules-torch init` and `rules-torch bump --add-torch`, "
            "and name it with --torch."
        )
    return [cuda]


def _fits(found: active.Active, cudas: Sequence[str]) -> bool:
    """Whether the environment has a torch that goes with any of these."""
    if not found.torch:
        return False
    own, configs = variants.config_of(found.facts["cuda"]), map(variants.config_of, cudas)
    return any(c in ("cpu", matrix.ITS_OWN) or variants.same_major(c, own) for c in configs)


def _archs(options: argparse.Namespace, cudas: Sequence[str]) -> str:
    """The list as it was typed, with this machine's GPUs in place of `native`."""
    text = options.archs if words("--archs", options.archs) else ""
    if not _NATIVE.search(text) or cudas == ["cpu"]:
        return text
    present, why = gpus.present()
    if not present:
        raise Error(f"--archs=native finds no GPU: {why}. Name the architectures: --archs=9.0.")
    own = sorted({gpu.architecture for gpu in present})
    return _NATIVE.sub(lambda word: ";".join(each + (word[1] or "") for each in own), text)


def with_defaults(options: argparse.Namespace, defaults: Mapping[str, str]) -> argparse.Namespace:
    """With those of a project's own defaults that the user has not overridden."""
    filled = dict(vars(options))
    for name, value in defaults.items():
        # A build backend's wheel is for the Python that calls it.
        is_fixed = name == "python" and options.interpreter
        if filled[name.replace("-", "_")] is None and not is_fixed:
            filled[name.replace("-", "_")] = value
    return argparse.Namespace(**filled)


def chosen(options: argparse.Namespace) -> tuple[list[variants.Variant], list[str]]:
    """The combinations to build, and why each other does not exist."""
    is_file = (options.torch or "").endswith(".whl")
    torches = [options.torch] if is_file else words("--torch", options.torch)
    is_assumed = not torches
    cudas, pythons = words("--cuda", options.cuda), words("--python", options.python)
    if not torches or not pythons:
        found = active.find(options.interpreter)
        pythons = pythons or [found.python]
        if not torches and options.sdist:
            torches, pythons = list(variants.load().torches)[-1:], ["3.12"]
        elif not torches and cudas and not _fits(found, cudas):
            torches = [variants.NO_TORCH.name]
        elif not torches and not found.torch:
            names = ", ".join(variants.load(lock_folder()).torches)
            raise Error(
                f"{found.program} has no torch. Name one with --torch: {names}. "
                "For a project that needs none, name only --cuda."
            )
        elif not torches:
            own = _from_active(options, found)
            torches, cudas = [found.torch], cudas or own
    known, torches = _torches(options, torches, cudas)
    archs = _archs(options, cudas)
    found_all, why = matrix.combinations(known, torches, cudas, pythons, archs, options.platform)
    return [dataclasses.replace(each, assumes_torch=is_assumed) for each in found_all], why
