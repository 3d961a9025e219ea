"""Reads what an extension must know of a torch from its wheel's files, without loading it."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import Any

_CUDA = re.compile(rb"""^cuda\b.*= ['"]([\d.]+)['"]""", re.MULTILINE)
# The linker may have merged this text into the end of another.
_CODES = re.compile(rb"(sm_\d+[af]?(?: (?:sm|compute)_\w+)*)\0")
# A function of c10 that takes the C++11 string. libstdc++'s own may be there under either ABI.
_NEW_STRING = re.compile(rb"_ZN3c10\w*__cxx1112basic_string")
_PYBIND11 = re.compile(rb"__pybind11_internals_v\d+(_gcc)(_libstdcpp)(_cxxabi\d+)__")
_STANDARD = re.compile(r"""cpp_flag_prefix \+ ['"]c\+\+(\d+)""")
_NVCC_FLAGS = re.compile(r"^COMMON_NVCC_FLAGS = (\[.*?\])", re.MULTILINE | re.DOTALL)


def _archs(codes: list[str]) -> str:
    numbers = [code.removeprefix("sm_") for code in codes if code.startswith("sm_")]
    return ";".join(
        re.sub(r"(\d[af]?)$", r".\1", number) + ("+PTX" if f"compute_{number}" in codes else "")
        for number in numbers
    )


def facts(read: Callable[[str], bytes]) -> dict[str, Any]:
    """`read` gives a file by its path in the wheel. Raises ValueError if one is not as expected."""
    binding = read("torch/lib/libtorch_python.so")
    builder = read("torch/utils/cpp_extension.py").decode()
    cuda = _CUDA.search(read("torch/version.py"))
    codes = max(_CODES.findall(binding), key=len, default=b"")
    standard, nvcc_flags = _STANDARD.search(builder), _NVCC_FLAGS.search(builder)
    if not standard or not nvcc_flags:
        raise ValueError("its cpp_extension.py names its flags in an unknown way")
    if cuda and not codes:
        raise ValueError("its libtorch_python.so names no GPU architecture")
    # pybind11 3 names its ABI in a way that does not depend on the compiler.
    abi = _PYBIND11.search(binding)
    names = ("COMPILER_TYPE", "STDLIB", "BUILD_ABI")
    return {
        "archs": _archs(codes.decode().split()) if cuda else "",
        "cuda": cuda[1].decode() if cuda else "",
        "cxx11_abi": bool(_NEW_STRING.search(read("torch/lib/libc10.so"))),
        "cxx_standard": standard[1],
        "nvcc_flags": sorted(ast.literal_eval(nvcc_flags[1])),
        "pybind11": {name: abi[n].decode() for n, name in enumerate(names, 1)} if abi else {},
    }
