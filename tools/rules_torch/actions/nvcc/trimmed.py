"""Runs the phases that parse a CUDA file, on what it reaches of its headers.

Usage: trimmed trim HOST_INPUT TRIMMED KEYS
       trimmed device KEYS PLAN NAME INPUT OUTPUT STUB
       trimmed host TRIMMED PLAN NAME INPUT OBJECT GCC [FLAG...]

The device's side keeps all that the host's reaches, so it has every kernel that the host launches.
"""

import sys
from pathlib import Path

from rules_torch.actions.cc.trim.__main__ import run_gcc
from rules_torch.actions.cc.trim.attempt import compile_either, trimmed
from rules_torch.actions.nvcc.device import compile_device
from rules_torch.actions.nvcc.host import separate_host


def trim(source: str, text: str, keys: str) -> None:
    result = trimmed(Path(source).read_bytes())
    Path(text).write_bytes(result.text)
    Path(keys).write_bytes(b"\n".join(sorted(result.keys)))


def device(keys: str, plan: str, name: str, source: str, output: str, stub: str) -> None:
    reached = Path(keys).read_bytes().split()
    text = trimmed(Path(source).read_bytes(), reached).text if reached else b""
    compile_either(
        lambda path: compile_device(plan, name, path, output, stub), source, text, output
    )


def host(text: str, plan: str, name: str, source: str, output: str, *gcc: str) -> None:
    # It includes the stub that lies beside it.
    code = Path(output).with_suffix(".cpp")

    def compile_file(path: str) -> None:
        separate_host(plan, name, path, str(code))
        run_gcc(gcc, str(code), output)
        code.unlink()

    compile_either(compile_file, source, Path(text).read_bytes(), output)


if __name__ == "__main__":
    {"trim": trim, "device": device, "host": host}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
