"""Print a shell's completion script.

bash, zsh:  eval "$(rules-torch completion bash)"
fish:       rules-torch completion fish | source
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch.launcher import ROOT, configs, workspace

# Each hands the words up to the cursor to `rules-torch --complete`.
_BASH = """\
_rules_torch() {
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"${line}_"
    words[-1]=${words[-1]%_}
    mapfile -t COMPREPLY < <(rules-torch --complete "${words[@]:1}" | sed "s|.*=||; /^$/d")
}
complete -o default -F _rules_torch rules-torch"""

SCRIPTS = {
    "bash": _BASH,
    "fish": "complete -c rules-torch -a "
    "'(rules-torch --complete (commandline -opc)[2..] (commandline -ct | string collect -a))'",
    "zsh": """\
_rules_torch() {
    compadd -- ${(f)"$(rules-torch --complete "${(@)words[2,CURRENT]}")"} || _files
}
compdef _rules_torch rules-torch""",
}

_BAZEL_COMMANDS = ["aquery", "build", "clean", "cquery", "info", "query", "run", "shutdown", "test"]


def _build_flags() -> list[str]:
    rc = configs.text(workspace.find(Path.cwd()) or ROOT)
    named = [f"--config={name}" for name in re.findall(r"(?m)^common:(\S+)", rc)]
    return named + [f"--{name}" for name in re.findall(r"--flag_alias=(\w+)", rc)]


def _options(name: str) -> list[str]:
    command = [sys.executable, str(ROOT / "tools" / "command"), name, "--help"]
    page = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return re.findall(r"(?m)^  (?:-\w.*?, )?(--[\w-]+)", page)


def candidates(words: Sequence[str], names: Sequence[str]) -> list[str]:
    """What the last of the words after `rules-torch` may become."""
    *before, last = words or [""]
    offered: Sequence[str] = []
    if not before:
        offered = [*names, "--help", "--version"]
    elif before == ["bazel"] and not last.startswith("-"):
        offered = _BAZEL_COMMANDS
    elif before == ["completion"]:
        offered = list(SCRIPTS)
    elif last.startswith("-") and before[0] in names:
        offered = _build_flags() if before[0] in ("bazel", "doctor") else _options(before[0])
    return sorted({word for word in offered if word.startswith(last)})


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="rules-torch completion",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("shell", choices=SCRIPTS)
    print(SCRIPTS[parser.parse_args().shell])
