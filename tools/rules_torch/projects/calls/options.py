"""The options of GCC and nvcc: one table, and the parser that reads command lines by it.

An option that the table lacks is passed on as it is, and counts as one that changes the code.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path


class Kind(Enum):
    ARCHITECTURE = auto()
    CODE = auto()
    DEPENDENCIES = auto()
    DROPPED = auto()
    INPUT = auto()
    LINK = auto()
    MODE = auto()
    OUTPUT = auto()
    PREPROCESSOR = auto()
    # The call asks for something other than an object or a binary.
    QUESTION = auto()


class Arity(Enum):
    NONE = auto()
    # `-x c`, or `-x=c`.
    ONE = auto()
    # Also `-xc`.
    JOINED = auto()
    # nvcc's lists, `-Ia,b`. Each item becomes an option.
    LIST = auto()


@dataclass(frozen=True)
class Option:
    """`name` is the first of its spellings. `for_host`: nvcc is to hand it to GCC."""

    kind: Kind
    name: str
    value: str
    words: tuple[str, ...]
    for_host: bool = False

    def with_value(self, value: str) -> Option:
        last = self.words[-1].removesuffix(self.value) + value
        return replace(self, value=value, words=(*self.words[:-1], last))

    def __str__(self) -> str:
        return " ".join(self.words)


# Each row: the kind, the arity, and options with their other spellings after a `|`.
_GCC = (
    (Kind.CODE, Arity.ONE, "-std --param -Xassembler -aux-info -dumpbase -dumpdir"),
    (Kind.CODE, Arity.JOINED, "-x"),
    (Kind.DEPENDENCIES, Arity.NONE, "-MD -MMD -MP"),
    (Kind.DEPENDENCIES, Arity.JOINED, "-MF -MT -MQ"),
    (Kind.DROPPED, Arity.JOINED, "-B --sysroot -isysroot"),
    (Kind.DROPPED, Arity.ONE, "-fuse-ld -fdebug-prefix-map -fdiagnostics-color"),
    (Kind.LINK, Arity.NONE, "-shared -static -pie -no-pie -r -rdynamic -s -nostdlib -nostartfiles"),
    (Kind.LINK, Arity.NONE, "-static-libgcc -static-libstdc++ -nodefaultlibs"),
    (Kind.LINK, Arity.ONE, "-Xlinker -u -z -e"),
    (Kind.LINK, Arity.JOINED, "-L -l -T -Wl,"),
    (Kind.MODE, Arity.NONE, "-c"),
    (Kind.OUTPUT, Arity.JOINED, "-o"),
    (Kind.PREPROCESSOR, Arity.JOINED, "-D -U -I -isystem -iquote -idirafter -include -imacros"),
    (Kind.PREPROCESSOR, Arity.JOINED, "-Wp,"),
    (Kind.PREPROCESSOR, Arity.ONE, "-Xpreprocessor -ffile-prefix-map -fmacro-prefix-map"),
    (Kind.PREPROCESSOR, Arity.NONE, "-nostdinc -nostdinc++ -Winvalid-pch"),
    (Kind.QUESTION, Arity.NONE, "-E -S -M -MM -fsyntax-only -v -### --version --help -save-temps"),
)
_NVCC = (
    (Kind.ARCHITECTURE, Arity.ONE, "-arch|--gpu-architecture -code|--gpu-code"),
    (Kind.ARCHITECTURE, Arity.ONE, "-gencode|--generate-code"),
    (Kind.CODE, Arity.ONE, "-std|--std -x|--x -rdc|--relocatable-device-code -Werror|--Werror"),
    (Kind.CODE, Arity.ONE, "-Xcompiler|--compiler-options -Xptxas|--ptxas-options -Xcicc"),
    (Kind.CODE, Arity.ONE, "-Xcudafe -Xfatbin|--fatbin-options -optf|--options-file"),
    (Kind.CODE, Arity.NONE, "-lineinfo|--generate-line-info -g|--debug -dlto|-lto|--lto"),
    (Kind.CODE, Arity.NONE, "-Ofc --use_fast_math|-use_fast_math"),
    (Kind.DEPENDENCIES, Arity.NONE, "-MD|--generate-dependencies-with-compile -MP"),
    (Kind.DEPENDENCIES, Arity.NONE, "-MMD|--generate-nonsystem-dependencies-with-compile"),
    (Kind.DEPENDENCIES, Arity.ONE, "-MF|--dependency-output -MT|--dependency-target-name"),
    (Kind.DROPPED, Arity.ONE, "-ccbin|--compiler-bindir"),
    (Kind.DROPPED, Arity.JOINED, "-t|--threads"),
    (Kind.LINK, Arity.NONE, "-shared|--shared -nodlink|--no-device-link"),
    (Kind.LINK, Arity.ONE, "-Xlinker|--linker-options -Xnvlink|--nvlink-options"),
    (Kind.LINK, Arity.ONE, "-cudart|--cudart -cudadevrt|--cudadevrt"),
    (Kind.LINK, Arity.LIST, "-L|--library-path -l|--library"),
    (Kind.LINK, Arity.JOINED, "-Wl,"),
    (Kind.MODE, Arity.NONE, "-c|--compile -dc|--device-c -dw|--device-w -dlink|--device-link"),
    (Kind.MODE, Arity.NONE, "-lib|--lib -link|--link"),
    (Kind.OUTPUT, Arity.ONE, "-o|--output-file"),
    (Kind.PREPROCESSOR, Arity.JOINED, "-D|--define-macro -U|--undefine-macro"),
    (Kind.PREPROCESSOR, Arity.LIST, "-I|--include-path -isystem|--system-include"),
    (Kind.PREPROCESSOR, Arity.LIST, "-include|--pre-include"),
    (Kind.QUESTION, Arity.NONE, "-E|--preprocess -M|--generate-dependencies -MM -cuda|--cuda"),
    (Kind.QUESTION, Arity.NONE, "-ptx|--ptx -cubin|--cubin -fatbin|--fatbin -optix-ir|--optix-ir"),
    (Kind.QUESTION, Arity.NONE, "-V|--version -h|--help -dryrun|--dryrun -run|--run"),
    (Kind.QUESTION, Arity.NONE, "-arch-ls|--list-gpu-arch -code-ls|--list-gpu-code"),
    # These leave files and messages that only a person reads.
    (Kind.DROPPED, Arity.NONE, "-keep|--keep -save-temps|--save-temps -v|--verbose"),
    (Kind.DROPPED, Arity.ONE, "-keep-dir|--keep-dir -time|--time"),
)

_Row = tuple[Kind, Arity, str]
_TABLES: dict[bool, dict[str, _Row]] = {
    is_nvcc: {
        spelling: (kind, arity, option.split("|")[0])
        for kind, arity, names in rows
        for option in names.split()
        for spelling in option.split("|")
    }
    for is_nvcc, rows in ((False, _GCC), (True, _NVCC))
}
_JOINED = {
    is_nvcc: sorted(
        (name for name, row in table.items() if row[1] in (Arity.JOINED, Arity.LIST)),
        key=lambda name: -len(name),
    )
    for is_nvcc, table in _TABLES.items()
}
_INPUT = re.compile(r"-|.*\.(a|o|obj|so(\.\d+)*|c|cc|cp|cpp|cxx|c\+\+|C|cu|S|s|i|ii|h|hpp|hxx)")
_ITEM = re.compile(r'(?:\\.|"(?:\\.|[^"\\])*"|[^,])+', re.DOTALL)


def _items(text: str) -> list[str]:
    """Split at commas as nvcc does: not within double quotes, nor after a backslash."""
    return [re.sub(r"\\(.)", r"\1", item) for item in _ITEM.findall(text)]


def _response_file(path: Path) -> list[str]:
    return shlex.split(os.fsdecode(path.read_bytes()))


def _named(word: str, is_nvcc: bool) -> tuple[_Row, str | None] | None:
    """The row of a word, and the value if the word holds it."""
    table = _TABLES[is_nvcc]
    if word in table:
        return table[word], None
    name, _, value = word.partition("=")
    if name in table and table[name][1] is not Arity.NONE:
        return table[name], value
    for name in _JOINED[is_nvcc]:
        # Many of nvcc's other options start with -t.
        if word.startswith(name) and (name != "-t" or word[2:].isdigit()):
            return table[name], word[len(name) :]
    return None


def _read(words: Sequence[str], is_nvcc: bool, cwd: Path) -> Iterator[Option]:
    rest = iter(words)
    for word in rest:
        if word.startswith("@") and os.path.isfile(cwd / word[1:]):
            yield from _read(_response_file(cwd / word[1:]), is_nvcc, cwd)
        elif not (found := _named(word, is_nvcc)):
            is_file = not word.startswith("-") and os.path.exists(cwd / word)
            if is_file or (_INPUT.fullmatch(word) and (word == "-" or word[0] != "-")):
                yield Option(Kind.INPUT, "", word, (word,))
            elif word:
                yield Option(Kind.CODE, word, "", (word,))
        else:
            (kind, arity, name), value = found
            typed: tuple[str, ...] = (word,)
            if value is None and arity is not Arity.NONE:
                typed = (word, value := next(rest, ""))
            yield from _expanded(Option(kind, name, value or "", typed), arity, cwd)


def _expanded(option: Option, arity: Arity, cwd: Path) -> Iterator[Option]:
    if option.name == "-optf":
        for name in _items(option.value):
            yield from _read(_response_file(cwd / name), True, cwd)
    elif arity is Arity.LIST:
        for item in (each.strip('"') for each in _items(option.value)):
            yield replace(option, value=item, words=(option.name, item))
    else:
        yield option


def parse(words: Sequence[str], is_nvcc: bool, cwd: Path) -> list[Option]:
    """Response files are read from `cwd`, and the lists of `-Xcompiler` are taken apart."""
    result: list[Option] = []
    for_host: list[str] = []
    for option in _read(words, is_nvcc, cwd):
        if option.name == "-Xcompiler":
            # nvcc joins them, and hands them to a shell.
            for_host += shlex.split(" ".join(_items(option.value)))
        else:
            result.append(option)
    return result + [replace(option, for_host=True) for option in _read(for_host, False, cwd)]


def render(options: Iterable[Option]) -> list[str]:
    """The command line of the program that the options were read for."""

    def for_nvcc(word: str) -> str:
        return "-Xcompiler=" + re.sub(r'([\\,"])', r"\\\1", shlex.quote(word))

    return [for_nvcc(word) if each.for_host else word for each in options for word in each.words]


def values(options: Iterable[Option], *names: str) -> list[str]:
    """The value of each option that has one of these names."""
    return [option.value for option in options if option.name in names]
