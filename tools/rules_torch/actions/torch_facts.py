"""Checks what a lock says of an official torch against the wheel's own files.

Usage: torch_facts TORCH_FOLDER FACTS_AS_JSON OUTPUT
"""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rules_torch.errors import Error, run

_CUDA = re.compile(r"""^cuda\b.*= ['"]([\d.]+)['"]""", re.MULTILINE)
_CODES = re.compile(rb"\0(sm_\w+(?: (?:sm|compute)_\w+)+)\0")
# A function of c10 that takes the C++11 string. libstdc++'s own may be there under either ABI.
_NEW_STRING = re.compile(rb"_ZN3c10\w*__cxx1112basic_string")
_PYBIND11 = re.compile(rb"__pybind11_internals_v\d+(_gcc)(_libstdcpp)(_cxxabi\d+)__")


def _archs(codes: list[str]) -> str:
    numbers = [code.removeprefix("sm_") for code in codes if code.startswith("sm_")]
    return ";".join(
        re.sub(r"(\d[af]?)$", r".\1", number) + ("+PTX" if f"compute_{number}" in codes else "")
        for number in numbers
    )


def facts_of(torch: Path) -> dict[str, Any]:
    """Read the facts from an unpacked wheel, without loading it."""
    binding = (torch / "lib" / "libtorch_python.so").read_bytes()
    cuda = _CUDA.search((torch / "version.py").read_text(encoding="utf-8"))
    codes = _CODES.search(binding)
    # pybind11 3 names its ABI in a way that does not depend on the compiler.
    abi = _PYBIND11.search(binding)
    settings = zip(
        ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"), abi.groups() if abi else (), strict=False
    )
    return {
        "archs": _archs(codes[1].decode().split()) if codes else "",
        "cuda": cuda[1] if cuda else "",
        "cxx11_abi": bool(_NEW_STRING.search((torch / "lib" / "libc10.so").read_bytes())),
        "pybind11": {name: value.decode() for name, value in settings},
    }


def check(locked: Mapping[str, Any], actual: Mapping[str, Any]) -> None:
    """Refuse facts that the wheel contradicts."""
    wrong = [
        f"{name} is {json.dumps(locked.get(name))} in the lock, and {json.dumps(real)} in the wheel"
        for name, real in actual.items()
        if locked.get(name) != real
    ]
    if wrong:
        raise Error(f"{'; '.join(wrong)}. Correct the facts in this torch's recipe, and sync.")


def main() -> None:
    torch, facts, output = sys.argv[1:]
    check(json.loads(facts), facts_of(Path(torch)))
    Path(output).touch()


if __name__ == "__main__":
    run(main)
