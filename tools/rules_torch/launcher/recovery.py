"""Finish a build that lost an input to a cache.

Bazel leaves intermediate files in the cache until an action needs them. If the cache has died by
then, or its copy is corrupt, Bazel 7 asks for the same copy on every retry. When it has to download
each output at once, it sees the fault while it can still run the action instead.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch import processes

_LOST_INPUT = 39
_COMMANDS = ("build", "coverage", "run", "test")
_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM}


def applies(arguments: Sequence[str]) -> bool:
    return next((word for word in arguments if not word.startswith("-")), "") in _COMMANDS


def run(command: list[str]) -> int:
    """Run a build, and once more if it lost an input. Return the exit status."""
    status, program = _call(command)
    # For `run`, Bazel's process becomes the program, which must not run twice.
    if status == _LOST_INPUT and program == os.path.basename(command[0]):
        print("WARNING: a cache lost a file. Building again, with all downloads.", file=sys.stderr)
        end = command.index("--") if "--" in command else len(command)
        status, _ = _call([*command[:end], "--remote_download_outputs=all", *command[end:]])
    return status


def _call(command: list[str]) -> tuple[int, str]:
    """Return the exit status, and the name that the process had at its end.

    Signals that processes send are passed on. Those of a terminal reach Bazel by themselves.
    """
    awaited = _FORWARDED | {signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def prepare() -> None:
        processes.end_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        process = subprocess.Popen(command, close_fds=False, preexec_fn=prepare)
        pid = process.pid
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            received = signal.sigwaitinfo(awaited)
            if received.si_signo in _FORWARDED and received.si_pid:
                os.kill(pid, received.si_signo)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    program = os.fsdecode(Path(f"/proc/{pid}/comm").read_bytes()).strip()
    status = process.wait()
    return (status if status >= 0 else 128 - status), program
