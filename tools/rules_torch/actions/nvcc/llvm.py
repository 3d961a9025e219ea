"""Runs LLVM on bitcode, from standard input to standard output. LLVM may end the process.

Usage: llvm LIBRARY SUMMARY

It drops what nothing refers to, and numbers the front end's temporaries anew. SUMMARY gets the
marks that the rest reaches and the names that it lacks, one to a line, and then its annotations.
LIBRARY is llvmlite's library, whose own Python modules need another Python.
"""

import ctypes
import importlib
import os
import re
import sys
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

# The front end's count includes the temporaries of functions that are dropped.
_TEMPORARY = re.compile(rb"(_Z.*\$)\d+")
_INTERNAL_LINKAGE = 8

MARK = b"rules_torch_unequal_"
_MARKED = re.compile(rb"_ZZ(.*)E\d+%b" % MARK)
# A constructor or destructor has several symbols, and a mark holds one of them.
_VARIANT = re.compile(rb"(?<=[CD])\d")


class Library:
    def __init__(self, path: str) -> None:
        for name in "libgcc_s.so.1", "libstdc++.so.6":
            ctypes.CDLL(os.path.join(os.environ["CUDA_TOOL_LIBRARIES"], name))
        importlib.import_module("zlib")  # LLVM then gets Python's libz, and not the machine's.
        self._library = ctypes.CDLL(path)

    def __call__(self, name: str, *arguments: object) -> c_void_p:
        """Call a function that returns a pointer, or a result that is not used."""
        function = self._library[f"LLVMPY_{name}"]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def name(self, value: c_void_p) -> bytes:
        return ctypes.string_at(self("GetValueName", value))

    def is_internal(self, value: c_void_p) -> bool:
        return bool(self._library.LLVMPY_GetLinkage(value) == _INTERNAL_LINKAGE)

    def is_declaration(self, value: c_void_p) -> bool:
        return bool(self._library.LLVMPY_IsDeclaration(value))

    def values(self, module: c_void_p, kind: str) -> Iterator[c_void_p]:
        """Yield the module's `Functions` or `Globals`."""
        values = self(f"Module{kind}Iter", module)
        while value := self(f"{kind}IterNext", values):
            yield value

    def drop_unused(self, module: c_void_p) -> None:
        if hasattr(self._library, "LLVMPY_CreatePassManager"):
            passes = self("CreatePassManager")
            self("AddGlobalDCEPass", passes)
            self("RunPassManager", passes, module)
        else:
            passes = self("CreateNewModulePassManager")
            builder = self("CreatePassBuilder", None, self("CreatePipelineTuningOptions"))
            self("module_AddGlobalDCEPass", passes)
            self("RunNewModulePassManager", passes, module, builder)


def _renumber(llvm: Library, module: c_void_p) -> None:
    count = 0
    for variable in llvm.values(module, "Globals"):
        if (match := _TEMPORARY.fullmatch(llvm.name(variable))) and llvm.is_internal(variable):
            llvm("SetValueName", variable, b"%bt%d" % (match[1], count))
            count += 1


def _functions(llvm: Library, module: c_void_p) -> set[bytes]:
    """Return their names as they are in those of their static variables."""
    names = (llvm.name(each) for each in llvm.values(module, "Functions"))
    mangled = (
        each[2:] if each.startswith(b"_Z") else b"%d%b" % (len(each), each) for each in names
    )
    return {_VARIANT.sub(b"", each) for each in mangled}


def _drop_unused(llvm: Library, module: c_void_p) -> list[bytes]:
    """Return the marks of the functions that are left."""
    marks = [name for name in map(llvm.name, llvm.values(module, "Globals")) if MARK in name]
    llvm.drop_unused(module)
    left = _functions(llvm, module) if marks else set()
    owners = ((mark, _MARKED.match(mark)) for mark in marks)
    return [mark for mark, owner in owners if not owner or _VARIANT.sub(b"", owner[1]) in left]


def _summary(llvm: Library, module: c_void_p) -> bytes:
    """Empty the module. LLVM prints annotations only with all that is left of it."""
    lacking = []
    for value in (*llvm.values(module, "Functions"), *llvm.values(module, "Globals")):
        if llvm.is_declaration(value):
            lacking.append(llvm.name(value))
        else:
            llvm("SetLinkage", value, _INTERNAL_LINKAGE)
    llvm.drop_unused(module)
    text = c_char_p()
    llvm("PrintModuleToString", module, byref(text))
    return b"\n".join([*lacking, text.value or b""])


def main() -> None:
    llvm, bitcode, error = Library(sys.argv[1]), sys.stdin.buffer.read(), c_char_p()
    context = llvm("ContextCreate")
    module = llvm("ParseBitcode", context, bitcode, c_size_t(len(bitcode)), byref(error))
    if not module:
        sys.exit(os.fsdecode(error.value or b"LLVM cannot read the bitcode"))
    marks = _drop_unused(llvm, module)
    _renumber(llvm, module)
    start, size = c_void_p(), c_size_t()
    llvm("WriteBitcodeToString", module, byref(start), byref(size))
    sys.stdout.buffer.write(ctypes.string_at(start, size.value))
    Path(sys.argv[2]).write_bytes(b"\n".join([*marks, _summary(llvm, module)]))


if __name__ == "__main__":
    main()
