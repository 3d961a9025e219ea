"""One page with every command's help, as its parser prints it."""

import re
import subprocess
import sys
from collections.abc import Iterator

from dev.reference.pages import NOTICE, table
from rules_torch import cli
from rules_torch.launcher import ROOT, environment

# Its arguments are Bazel's own.
_BAZEL = "It takes Bazel's arguments, and [our flags](../flags.md)."


def _help(*words: str) -> str:
    command = [sys.executable, str(ROOT / "tools" / "command"), *words, "--help"]
    variables = environment.variables() | {"COLUMNS": "100"}
    return subprocess.check_output(command, env=variables, text=True)


def _sections(*words: str) -> Iterator[str]:
    """A command's section, then those of its subcommands."""
    yield f"{'#' * (len(words) + 1)} {' '.join(words)}"
    if words == ("bazel",):
        yield _BAZEL
        return
    page = _help(*words)
    yield f"```text\n{page}```"
    # argparse indents subcommands by four spaces, and nothing else.
    positional = page.partition("\npositional arguments:\n")[2].partition("\n\n")[0]
    for subcommand in re.findall(r"(?m)^ {4}([\w-]+)", positional):
        yield from _sections(*words, subcommand)


def render() -> str:
    commands = cli.commands()
    rows = [[f"[`{name}`](#{name})", each.summary] for name, each in commands.items()]
    parts = ["# Commands", table(["`rules-torch NAME`", "What it does"], rows).rstrip()]
    parts += [section for name in commands for section in _sections(name)]
    return NOTICE + "\n\n".join(parts) + "\n"
