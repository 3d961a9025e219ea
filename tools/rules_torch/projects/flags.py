"""Sorts a project's compiler flags into those that our rules take as they are, and the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_INCLUDE_DIRS = ("-I", "-isystem", "-iquote", "-idirafter", "--include-path", "--system-include")
_INCLUDE_FILES = ("-include", "-imacros", "--pre-include")
_ARCHITECTURES = (
    "-gencode",
    "--generate-code",
    "-arch",
    "--gpu-architecture",
    "-code",
    "--gpu-code",
)
_STANDARDS = ("-std", "--std")
# The pinned compiler is used, and Bazel runs the architectures side by side.
_UNUSED = ("-ccbin", "--compiler-bindir", "--threads", "-t")
_WITH_VALUE = (*_INCLUDE_DIRS, *_INCLUDE_FILES, *_ARCHITECTURES, *_STANDARDS, *_UNUSED, "-L", "-l")
# Their value is a flag of another program.
_PASSED_ON = re.compile(r"-X\w+|--\w+-options")


@dataclass
class Sorted:
    kept: list[str] = field(default_factory=list)
    include_dirs: list[str] = field(default_factory=list)
    include_files: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    library_dirs: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)  # Such as sm_90 and compute_90.
    notes: list[str] = field(default_factory=list)


def _options(flags: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each option that takes a value as its name, its value and its words; any other unnamed."""
    words = iter(flags)
    for word in words:
        name, equals, value = word.partition("=")
        if word in _WITH_VALUE or _PASSED_ON.fullmatch(word):
            value = next(words, "")
            yield word, value, [word, value]
        elif equals and name in _WITH_VALUE:
            yield name, value, [word]
        elif word != "-lineinfo" and (match := re.fullmatch(r"(-I|-L|-l|-isystem)(.+)", word)):
            yield match[1], match[2], [word]
        else:
            yield "", "", [word]


def _codes(name: str, value: str) -> list[str]:
    named = re.findall(r"(?:sm|compute|lto)_\d+[af]?", value.rpartition("code=")[2])
    named = [code.replace("lto_", "sm_") for code in named]
    # Alone, -arch=sm_90 stands for its PTX too.
    is_short = name in ("-arch", "--gpu-architecture")
    return named + [code.replace("sm_", "compute_") for code in named if is_short]


def _year(standard: str) -> int:
    digits = standard.rpartition("++")[2]
    year = int({"0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23"}.get(digits, digits))
    return year - 100 * (year > 90)


def sort(flags: Sequence[str], standard: str) -> Sorted:
    """`standard` is the oldest C++ that the torch takes."""
    result = Sorted()
    lists = dict.fromkeys(_INCLUDE_DIRS, result.include_dirs)
    lists |= dict.fromkeys(_INCLUDE_FILES, result.include_files)
    lists |= {"-L": result.library_dirs, "-l": result.libraries}
    for name, value, words in _options([str(flag).strip() for flag in flags if str(flag).strip()]):
        is_cxx = name in _STANDARDS and re.fullmatch(r"(c|gnu)\+\+(\d\d|0x|1[yz]|2[ab])", value)
        if name in lists and not (name == "-l" and value == "to"):
            lists[name].append(value)
        elif name in _ARCHITECTURES:
            result.codes += _codes(name, value)
        elif is_cxx and _year(value) < int(standard):
            result.notes.append(f"{value} is too old for this torch, so C++{standard} is used")
        elif words[-1].endswith("=native"):
            result.notes.append(f"{words[-1]} is left out: the wheel is for any x86-64 processor")
        elif name not in _UNUSED:
            result.kept += words
    return result
