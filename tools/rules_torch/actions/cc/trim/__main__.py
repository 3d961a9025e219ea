"""Runs GCC on what a preprocessed C++ file reaches of its headers.

Usage: trim SOURCE OBJECT GCC [FLAG...]
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch.actions.cc.trim.attempt import compile_either, trimmed
from rules_torch.actions.nvcc.unit import MALLOC_SETTINGS

# In kilobytes. Below it, GCC's garbage collector frees little and takes a tenth of the time.
_RARE_COLLECTIONS = "--param=ggc-min-heapsize=800000"


def run_gcc(command: Sequence[str], source: str, output: str) -> None:
    words = [*command, _RARE_COLLECTIONS, "-c", source, "-o", output]
    status = subprocess.call(words, env={**os.environ, **MALLOC_SETTINGS})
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
