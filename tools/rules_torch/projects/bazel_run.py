"""Runs Bazel within the machine's memory."""

from __future__ import annotations

import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import limits
from rules_torch.projects.progress import Progress

_RESERVE_BYTES = 500e6


@dataclass(frozen=True)
class Attempt:
    status: int
    messages: Sequence[str]
    out_of_memory: bool


def attempt(command: Sequence[str], folder: Path) -> Attempt:
    """Run Bazel once, and stop it before memory runs out."""
    progress, start, short = Progress(), time.monotonic(), threading.Event()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:

        def watch() -> None:
            while process.returncode is None and not short.is_set():
                if limits.memory() < _RESERVE_BYTES:
                    short.set()
                    process.terminate()  # A shell's background job ignores SIGINT.
                time.sleep(0.2)

        threading.Thread(target=watch, daemon=True).start()
        try:
            for line in process.stdout or ():
                if shown := progress.read(line.rstrip("\n"), time.monotonic() - start):
                    print(shown, file=sys.stderr, flush=True)
        except BaseException:
            process.terminate()
            raise
    killed = any(re.search(r"\((Killed|Exit 137)\)|Killed signal", m) for m in progress.messages)
    is_short = bool(process.returncode) and (short.is_set() or killed)
    return Attempt(process.returncode, progress.messages, is_short)


def run(command: Sequence[str], folder: Path, jobs: int) -> Attempt:
    """Finished compiles stay in the cache, so each further attempt loses little."""
    fewer: list[str] = []
    while (result := attempt([*command, *fewer], folder)).out_of_memory:
        if jobs == 1:
            raise Error(
                "one compile alone takes more memory than is free. Close other programs, or build "
                "on a larger machine. What is finished stays in the cache."
            )
        jobs //= 2
        fewer = [f"--local_resources=cpu={jobs}"]
        print(f"  Memory is short. Going on with {jobs} at a time.", file=sys.stderr)
    return result
