"""What a call of a compiler asks for, as typed steps."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rules_torch.projects.calls.options import Kind, Option, values

_LANGUAGES = {".c": "c", ".cu": "cu", ".S": "assembler-with-cpp", ".s": "assembler"}
_LANGUAGES |= dict.fromkeys((".C", ".c++", ".cc", ".cp", ".cpp", ".cxx"), "c++")
_LANGUAGES |= dict.fromkeys((".h", ".hpp", ".hxx"), "header") | {".i": "cpp-output"}
# Where CMake and Meson try their compilers out.
_PROBE_FOLDER = re.compile(r"/(CMakeScratch|CMakeTmp|CompilerId\w+|meson-private)(/|$)")
NO_LANGUAGE = (Option(Kind.CODE, "-x", "none", ("-x", "none")),)


@dataclass(frozen=True)
class Call:
    """`program` is `gcc`, `g++` or `nvcc`. `stdin` is the caller's, as a file descriptor."""

    program: str
    arguments: tuple[str, ...]
    cwd: Path
    variables: Mapping[str, str]
    stdin: int | None = None

    @classmethod
    def sent(cls, message: Any, stdin: int) -> Call:
        """From a message of `guest.client`."""
        _, words, cwd, raw = message
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in raw.items()}
        return cls(words[0], tuple(words[1:]), Path(cwd), variables, stdin)

    @property
    def is_for_build_system(self) -> bool:
        paths = (str(self.cwd), *(word for word in self.arguments if not word.startswith("-")))
        return any(map(_PROBE_FOLDER.search, paths))

    @property
    def is_probe(self) -> bool:
        """Whether it only tests the compiler. What such a call makes is not kept."""
        return os.devnull in self.arguments or self.is_for_build_system


@dataclass(frozen=True)
class Reply:
    status: int = 0
    output: bytes = b""
    errors: bytes = b""


@dataclass(frozen=True)
class Step:
    call: Call
    options: tuple[Option, ...]

    @property
    def is_nvcc(self) -> bool:
        return self.call.program == "nvcc"


@dataclass(frozen=True)
class Question(Step):
    """Anything that is run at once as it is, such as `--version`, `-E` and a probe."""


@dataclass(frozen=True)
class Compile(Step):
    """`options` has no input, output, mode or language. `language` is as `-x` names it."""

    source: str
    language: str
    output: Path
    rdc: bool = False


@dataclass(frozen=True)
class Link(Step):
    """`options` has the inputs, in their places."""

    output: Path


@dataclass(frozen=True)
class DeviceLink(Link):
    pass


def _sources(call: Call, options: Sequence[Option]) -> dict[int, str]:
    """The language of each source, by its place among the options."""
    # nvcc's -x holds for all files, and GCC's for those after it.
    named = "".join(values(options, "-x")[-1:]) if call.program == "nvcc" else ""
    found = {}
    for place, option in enumerate(options):
        if option.name == "-x" and call.program != "nvcc":
            named = option.value.replace("none", "")
        elif option.kind is Kind.INPUT:
            usual = _LANGUAGES.get(os.path.splitext(option.value)[1], "")
            if language := named or ("c++" if (usual, call.program) == ("c", "g++") else usual):
                found[place] = language
    return found


def read(call: Call, options: Sequence[Option], scratch: Path) -> list[Step]:
    """A call that compiles and links gives several steps, whose objects go to `scratch`."""
    sources, kinds = _sources(call, options), {option.kind for option in options}
    modes = {option.name for option in options if option.kind is Kind.MODE} - {"-link"}
    output = next(reversed(values(options, "-o")), None)
    only_compiles = bool(modes & {"-c", "-dc", "-dw"})
    if (
        Kind.QUESTION in kinds
        or Kind.INPUT not in kinds
        or call.is_probe
        or "-" in (output, *values(options, ""))
        or any(language.endswith("header") for language in sources.values())
        or (only_compiles and (not sources or (output and len(sources) > 1)))
    ):
        return [Question(call, tuple(options))]
    rdc = "-dc" in modes or values(options, "-rdc")[-1:] == ["true"]
    apart = (Kind.INPUT, Kind.LINK, Kind.MODE, Kind.OUTPUT)
    common = tuple(o for o in options if o.kind not in apart and o.name not in ("-x", "-rdc"))
    steps: list[Step] = []
    linked = list(options)
    for place, language in sources.items():
        name = Path(options[place].value).stem + ".o"
        path = call.cwd / (output or name) if only_compiles else scratch / f"{place}-{name}"
        steps.append(Compile(call, common, options[place].value, language, _normal(path), rdc))
        linked[place] = replace(options[place], value=str(path), words=(str(path),))
    if only_compiles:
        return steps
    unused = (Kind.DEPENDENCIES, Kind.OUTPUT, Kind.PREPROCESSOR)
    kept = tuple(option for option in linked if option.kind not in unused and option.name != "-x")
    kind, usual = (DeviceLink, "a_dlink.o") if "-dlink" in modes else (Link, "a.out")
    return [*steps, kind(call, kept, _normal(call.cwd / (output or usual)))]


def _normal(path: Path) -> Path:
    return Path(os.path.realpath(path.parent), path.name)
