"""Splits a command of cicc into one for its front end and one for its optimizer.

NVIDIA does not document these two stages. So a command is split only if a test has shown that each
of its flags gives the PTX of the whole. The rules ask for the stages only with a toolkit that has
passed that test, which is `commands/bump/kernel_reuse.py`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_FRONT_END = re.compile(
    r"--c\+\+(14|17|20)|--gnu_version=\d+|--display_error_number|--allow_managed|--extended-lambda"
    r"|--relaxed_constexpr|--static-host-stub|--device-hidden-visibility|--no-version-ident"
    r"|--gen_div_approx_ftz|--diag_(suppress|warning|error)=[\w,]+|-tused|@input@"
)
_FRONT_END_WITH_VALUE = re.compile(r"--\w+_(file|path)_name|--diag_(suppress|warn|error)|-o")

# Each stage's spelling of a flag.
_TRANSLATED: dict[str, tuple[list[str], list[str]]] = {
    "-m64": (["--m64"], []),
    "-w": (["-w"], ["-w"]),
    "-fast-math": ([], ["-fast-math"]),
    "-generate-line-info": (["--generate-line-info"], ["-generate-line-info"]),
} | {
    f"-{whole}={value}": ([], [f"-{staged}={value}"])
    for whole, staged in {
        "ftz": "ftz",
        "prec_div": "prec-div",
        "prec_sqrt": "prec-sqrt",
        "fmad": "fma",
    }.items()
    for value in "01"
}


class Stages(NamedTuple):
    """With no `optimizer`, `front_end` is the whole command."""

    front_end: list[str]
    optimizer: list[str]


def split(cicc: Sequence[str], cuda: str) -> Stages:
    """Split a command with a plan's placeholders. `cuda` is a version such as `12.1`."""
    program, words = cicc[0], iter(cicc[1:])
    front_end, optimizer = [program, "-lgenfe", "--emit-llvm-bc"], [program, "-libnvvm"]
    if tuple(map(int, cuda.split("."))) >= (12, 4):
        # The names of local values hold a count of all that came before them in the file.
        front_end.append("--discard_value_names=1")
    for word in words:
        if word == "-arch":
            architecture = next(words)
            front_end += ["--nv_arch", architecture]
            optimizer.append(f"-arch={architecture}")
        elif word in _TRANSLATED:
            front_end += _TRANSLATED[word][0]
            optimizer += _TRANSLATED[word][1]
        elif _FRONT_END_WITH_VALUE.fullmatch(word):
            front_end += [word, next(words)]
        elif _FRONT_END.fullmatch(word):
            front_end.append(word)
        else:
            return Stages(list(cicc), [])
    return Stages(front_end, [*optimizer, "@input@", "-o", "@ptx@"])
