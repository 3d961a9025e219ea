"""Runs GCC on what a preprocessed C++ file reaches of its headers.

Usage: trim SOURCE OBJECT GCC [FLAG...]
"""

import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch.actions.cc.trim.attempt import compile_either, trimmed


def run_gcc(command: Sequence[str], source: str, output: str) -> None:
    status = subprocess.call([*command, "-c", source, "-o", output])
    if status < 0:
        print(f"{command[0]}: {signal.strsignal(-status)}", file=sys.stderr)
    if status:
        sys.exit(1)


def main() -> None:
    source, output, *command = sys.argv[1:]
    text = trimmed(Path(source).read_bytes()).text
    compile_either(lambda path: run_gcc(command, path, output), source, text, output)


if __name__ == "__main__":
    main()
