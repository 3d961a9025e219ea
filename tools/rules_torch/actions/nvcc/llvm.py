"""Runs LLVM 7 on bitcode, from standard input to standard output. LLVM may end the process.

Usage: llvm LIBRARY

It drops what nothing refers to, and numbers the front end's temporaries anew. LIBRARY is llvmlite's
library, whose own Python modules need Python 3.7.
"""

import ctypes
import os
import re
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p

# The front end's count includes the temporaries of functions that are dropped.
_TEMPORARY = re.compile(rb"(_Z.*\$)\d+")
_INTERNAL_LINKAGE = 8


class Library:
    def __init__(self, path: str) -> None:
        for name in "libgcc_s.so.1", "libstdc++.so.6":
            ctypes.CDLL(os.path.join(os.environ["CUDA_TOOL_LIBRARIES"], name))
        self._library = ctypes.CDLL(path)

    def __call__(self, name: str, *arguments: object) -> c_void_p:
        """Call a function that returns a pointer, or a result that is not used."""
        function = self._library[f"LLVMPY_{name}"]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def is_internal(self, value: c_void_p) -> bool:
        return bool(self._library.LLVMPY_GetLinkage(value) == _INTERNAL_LINKAGE)


def _renumber(llvm: Library, module: c_void_p) -> None:
    variables, count = llvm("ModuleGlobalsIter", module), 0
    while variable := llvm("GlobalsIterNext", variables):
        name = ctypes.string_at(llvm("GetValueName", variable))
        if (match := _TEMPORARY.fullmatch(name)) and llvm.is_internal(variable):
            llvm("SetValueName", variable, b"%bt%d" % (match[1], count))
            count += 1


def main() -> None:
    llvm, bitcode, error = Library(sys.argv[1]), sys.stdin.buffer.read(), c_char_p()
    context = llvm("ContextCreate")
    module = llvm("ParseBitcode", context, bitcode, c_size_t(len(bitcode)), byref(error))
    if not module:
        sys.exit(os.fsdecode(error.value or b"LLVM cannot read the bitcode"))
    passes = llvm("CreatePassManager")
    llvm("AddGlobalDCEPass", passes)
    llvm("RunPassManager", passes, module)
    _renumber(llvm, module)
    start, size = c_void_p(), c_size_t()
    llvm("WriteBitcodeToString", module, byref(start), byref(size))
    sys.stdout.buffer.write(ctypes.string_at(start, size.value))


if __name__ == "__main__":
    main()
