"""Runs the pinned compilers on this machine."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from rules_torch.launcher import limits
from rules_torch.pins import fetch
from rules_torch.projects.calls.steps import Call, Reply
from rules_torch.projects.machine.layout import Machine

# Marks the calls that nvcc makes of GCC. They come back to us like any other.
FROM_NVCC = "RULES_TORCH_FROM_NVCC"
# The folder of our socket, for compilers that serve more than one command.
BROKER = "RULES_TORCH_BROKER"


class Tools:
    """`names` gives, for some folders, what objects and messages have in place of their paths."""

    def __init__(self, machine: Machine, names: dict[str, str]) -> None:
        self._machine, self._toolchain, self.names = machine, machine.toolchain, names
        self._cores = threading.Semaphore(limits.cores())
        self._variables = {
            "PATH": str(self._toolchain.program("gcc").parent),
            "PWD": "/proc/self/cwd",
            "TMPDIR": str(machine.scratch / "tmp"),
        }

    def more_flags(self, kind: str) -> list[str]:
        """What flags for Bazel add to the compiles of `c` or `c++`, or to a `link`."""
        return list(self._toolchain.facts["more_flags"].get(kind, ()))

    def gcc(self, program: str, words: Sequence[str]) -> list[str]:
        """The command of `gcc` or `g++`."""
        # GCC takes the last that fits.
        maps = [f"-ffile-prefix-map={path}={self.names[path]}" for path in sorted(self.names)]
        flags = [*self._toolchain.flags("driver_flags"), *self._toolchain.flags("preprocess_flags")]
        # Packages may have installed some there, as into a system.
        headers = self._machine.root / "env/include"
        last = ["-idirafter", str(headers)] * headers.is_dir()
        return [str(self._toolchain.program(program)), *flags, *maps, *words, *last]

    def run(self, command: Sequence[str], cwd: Path, stdin: int | bytes | None = None) -> Reply:
        with self._cores:
            return _run(command, command[0], cwd, self._variables, stdin)

    def nvcc(self, words: Sequence[str], call: Call) -> Reply:
        toolkit, root = self._machine.variant.toolkit, self._machine.root
        assert toolkit
        variables = self._variables | {FROM_NVCC: "1", "PATH": str(root / "bin")}
        variables[BROKER] = str(self._machine.scratch)
        gcc = fetch.tree(self._machine.variant.known.bundles[toolkit.facts["gcc"]])
        variables["LD_LIBRARY_PATH"] = str(gcc / "runtime")
        # It finds its profile, and by that everything else, beside the name that it is given.
        command = [str(root / "cuda/bin/nvcc"), *words]
        return _run(command, fetch.tree(toolkit) / "bin/nvcc", call.cwd, variables, call.stdin)

    def whole(self, call: Call, words: Sequence[str]) -> Reply:
        """Run a call's program with these arguments."""
        if call.program == "nvcc":
            return self.nvcc(words, call)
        return self.run(self.gcc(call.program, words), call.cwd, call.stdin)


def _run(
    command: Sequence[str],
    program: str | Path,
    cwd: Path,
    variables: dict[str, str],
    stdin: int | bytes | None,
) -> Reply:
    is_text = isinstance(stdin, bytes)
    result = subprocess.run(
        command,
        executable=os.fspath(program),
        cwd=cwd,
        env=variables,
        input=stdin if isinstance(stdin, bytes) else None,
        stdin=None if is_text else stdin if isinstance(stdin, int) else subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    status = result.returncode
    return Reply(status if status >= 0 else 128 - status, result.stdout, result.stderr)
