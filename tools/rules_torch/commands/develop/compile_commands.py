"""Writes compile_commands.json, with a command for each source file that clangd understands."""

import itertools
import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rules_torch.commands.develop import build
from rules_torch.errors import Error

# Clang lacks these, or they only serve the cache.
_DROPPED = (
    "-B",
    "-E",
    "-fdebug-prefix-map",
    "-ffile-prefix-map",
    "--param",
    "-pipe",
    "-mno-avx256",
    "-fno-canonical-system-headers",
    "-fno-working-directory",
    "-no-canonical-prefixes",
)


def _toolchain_flags(driver: Path, execroot: Path) -> list[str]:
    """libstdc++'s headers, which only GCC's own driver would find."""
    triple = driver.name.removesuffix("-gcc")
    (headers,) = (execroot / driver.parents[1]).glob(f"lib/gcc/{triple}/*/include/c++")
    folders = [headers, headers / triple, headers / "backward"]
    # Unlike -isystem, this leaves Clang's CUDA wrappers of these headers in front.
    return [f"--target={triple}", *(f"-stdlib++-isystem{folder}" for folder in folders)]


def _cuda_flags(plan: Path, execroot: Path) -> list[str]:
    """What stands for nvcc's own flags. clangd reads the host's side of the file."""
    lines = plan.read_text(encoding="utf-8").splitlines()
    include = next(line[2:] for line in lines if line.startswith("-I") and "/targets/" in line)
    toolkit = execroot / include.partition("/targets/")[0]
    own = [line for line in lines if line.startswith("-std=")]
    own += [f"-D{line}" for before, line in itertools.pairwise(lines) if before == "-D"]
    own.append(f"-idirafter{Path(__file__).resolve().with_name('clang')}")
    # Clang takes a folder for CUDA when it has bin, include and libdevice.
    root = toolkit / "targets" / "x86_64-linux"
    return ["-xcuda", f"--cuda-path={root}", "-Wno-unknown-cuda-version", "-nocudalib", *own]


def entry(arguments: Sequence[str], execroot: Path) -> dict[str, Any]:
    """Turn the command line of a Preprocess action into an entry."""
    driver, *flags, source, _, _ = arguments
    kept = [flag for flag in flags if not flag.startswith((*_DROPPED, "@"))]
    plans = [execroot / flag[1:] for flag in flags if flag.startswith("@")]
    language = [flag for plan in plans for flag in _cuda_flags(plan, execroot)]
    if not source.endswith((".c", ".S")):
        language += _toolchain_flags(Path(driver), execroot)
    # An editor opens the user's own file, not Bazel's link to it.
    file = os.path.realpath(execroot / source)
    command = ["clang", *kept, *language, "-c", file]
    return {"directory": str(execroot), "file": file, "arguments": command}


def _entries(workspace: Path, target: str, flags: Sequence[str], root: Path) -> Iterator[Any]:
    query = ["aquery", f"mnemonic(Preprocess, deps({target}))", "--output=jsonproto"]
    query += ["--noinclude_artifacts", *flags, "--batching=false"]
    result = subprocess.run(build.command(workspace, *query), cwd=workspace, stdout=subprocess.PIPE)
    if result.returncode:
        raise Error(f"Bazel could not list the compiles of {target}, and has said why.")
    for action in json.loads(result.stdout).get("actions", []):
        arguments = action["arguments"]
        # A CUDA file is also preprocessed once for each architecture.
        if not any(argument.endswith("device-preprocess.plan") for argument in arguments):
            yield entry(arguments, root)


def write(workspace: Path, target: str, flags: Sequence[str], execroot: Path, output: Path) -> int:
    """Write the file, and return the number of sources in it."""
    by_file = {each["file"]: each for each in _entries(workspace, target, flags, execroot)}
    staged = output.with_suffix(".tmp")
    staged.write_text(json.dumps([by_file[file] for file in sorted(by_file)], indent=1) + "\n")
    staged.replace(output)
    return len(by_file)
