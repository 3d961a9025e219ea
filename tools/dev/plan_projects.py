"""Runs `wheel --plan` on real projects' sdists, and prints the table of docs/verified.md."""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.launcher import ROOT, scratch

_USUAL = ("--torch=2.11", "--python=3.12", "--archs=9.0")


def plan(source: str, options: Sequence[str]) -> str | None:
    """What the project compiles, or None if it cannot be planned."""
    with scratch.folder() as folder:
        command = [str(ROOT / "tools/command"), "wheel", source, *_USUAL, *options]
        result = subprocess.run(
            [*command, f"--plan={folder}/plan.json"], stdout=subprocess.PIPE, text=True, check=False
        )
    return None if result.returncode else result.stdout.partition("In all: ")[2].splitlines()[0]


def main() -> int:
    parser = argparse.ArgumentParser(prog="rules-torch plan_projects", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all that are listed")
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    known = {source.partition("==")[0]: source for source in listed}
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        raise errors.Error(f"{unknown[0]} is not listed. Choose among: {', '.join(known)}")
    print("| Project | Options | Compiles | Seconds |\n|---|---|---|---|")
    failures = 0
    for source in map(known.__getitem__, names):
        print(source, file=sys.stderr)
        start = time.monotonic()
        files = plan(source, listed[source])
        failures += not files
        options = f"`{shlex.join(listed[source])}`" if listed[source] else ""
        cells = [source, options, files or "**Fails**", f"{time.monotonic() - start:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(bool(failures))


if __name__ == "__main__":
    errors.run(main)
