"""Words a failed build: its first error, what may help, and where the rest is."""

from __future__ import annotations

import re
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.projects.machine.packages import NAME_A_TORCH

_COMPILERS_ERROR = re.compile(r"(?m)^.*(\berror\b[ \w#-]*:|\bfatal +:).*$")
_SYSTEMS_ERROR = re.compile(
    r"(?m)^(CMake Error|.*meson\.build:\d+:\d+: ERROR|ninja: error|make\S*: \*+ No rule).*$"
)
# In a traceback, a frame of Python's own or of a package's.
_OTHERS_FRAME = re.compile(r'(?m)^ +File "[^"]*/(lib/python3|pyproject_hooks/).*\n(    .*\n)*')
_LINES = 14
_ADVICE = {
    r"(?i)(gcc|g\+\+)\W+(version\W+)?1[23]\b.*(requir|or (later|newer))|error: format: No such": (
        "The project needs a newer GCC: end the command with -- --gcc=13."
    ),
    r"No module named '(pkg_resources|setuptools\.command\.(test|upload|register))'": (
        "The project needs an older setuptools: add --with 'setuptools<70'."
    ),
    r"No module named 'torch'|provided by \"Torch\"": f"The project needs torch. {NAME_A_TORCH}",
    r"No module named '(?P<name>\w+)": "Give the package that has {name} with --with.",
    r"unable to find library -l(?P<name>\S+)": (
        "The library {name} is neither pinned nor the project's, and this machine's are never "
        "used. Give a package that has it with --with, or turn that feature off with --env or -C."
    ),
    r"fatal error: (?P<name>\S+): No such file": (
        "If {name} is in a submodule, check that out. This machine's headers are never used: give "
        "a Python package that has it with --with, or a copy with --env CPATH=/its/folder."
    ),
    r"urlopen error|Failed to clone|Could not resolve host": (
        "The project downloads something. If it has a setting that names a copy, pass that with "
        "--env or -C. Behind a proxy, add --env https_proxy."
    ),
    r"KeyError: '(?P<name>[A-Z_0-9]+)'": "The shell's variables are hidden: add --env {name}.",
    r"CUDA_HOME environment variable is not set|nvcc'?:? (command )?not found": (
        "The project needs CUDA. Choose one with --cuda, or pass its own switch with --env."
    ),
}
_USUAL = "Pass the variables that it needs with --env, packages with --with, and settings with -C."


def _first_error(text: str, pattern: re.Pattern[str]) -> list[str]:
    found = pattern.search(text)
    return text[found.start() :].strip().splitlines()[:_LINES] if found else []


def explain(said: str, compiler: str, log: Path, folder: Path) -> Error:
    """`said` is the build's output, and `compiler` that of the call which has ended it."""
    said = _OTHERS_FRAME.sub("", said)
    last = said.strip().splitlines()[-_LINES:]
    shown = _first_error(compiler, _COMPILERS_ERROR) or compiler.strip().splitlines()[:_LINES]
    # A build may go on after a call that has failed, and fail for another reason.
    is_cause = shown and (shown[0] in said or not _first_error(said, _SYSTEMS_ERROR))
    text = "\n  ".join(
        line[:400] for line in (shown if is_cause else _first_error(said, _SYSTEMS_ERROR) or last)
    )
    found = ((re.search(pattern, text), advice) for pattern, advice in _ADVICE.items())
    advice = next((advice.format(**match.groupdict()) for match, advice in found if match), "")
    lines = [f"the project's build failed:\n  {text}", advice or _USUAL * (not is_cause)]
    message = "\n".join(filter(None, [*lines, f"The whole log is {log}"]))
    return Error(message.replace(f"{folder}/", ""))
