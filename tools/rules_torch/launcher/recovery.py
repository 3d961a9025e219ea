"""Finish a build that lost an input to a cache, or during which a source was saved.

Bazel leaves intermediate files in the cache until an action needs them. If the cache has died by
then, or its copy is corrupt, Bazel 7 asks for the same copy on every retry. When it has to download
each output at once, it sees the fault while it can still run the action instead.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from rules_torch import processes
from rules_torch.errors import Error
from rules_torch.launcher import saved_files

_LOST_INPUT = 39
_ATTEMPTS = 3
_COMMANDS = ("build", "coverage", "run", "test")
_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM}


def applies(arguments: Sequence[str]) -> bool:
    return next((word for word in arguments if not word.startswith("-")), "") in _COMMANDS


def run(command: list[str], events: Path) -> int:
    """Run a build, again if need be, and return the exit status.

    Args:
        command: Bazel's command line, with the flags of `saved_files`.
        events: The file that those flags name.
    """
    end = command.index("--") if "--" in command else len(command)
    more: list[str] = []
    for _ in range(_ATTEMPTS):
        start = time.time()
        events.unlink(missing_ok=True)
        status, program = _call([*command[:end], *more, *command[end:]])
        # For `run`, Bazel's process becomes the program, which must not run twice.
        repeatable = program == os.path.basename(command[0])
        if saved := saved_files.discard_results(events, start):
            _warn(f"{saved[0]} was saved during the build, whose outputs are therefore removed.")
        if repeatable and status == _LOST_INPUT and not more:
            _warn("a cache lost a file. Building again, with all downloads.")
            more = ["--remote_download_outputs=all"]
        elif not (repeatable and saved and status == 0):
            return status
    raise Error(
        f"no build in {_ATTEMPTS} ended with its sources as they were when it began. "
        "Stop whatever writes to the files named above, and build again."
    )


def _warn(message: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may be closed.
        print(f"WARNING: {message}", file=sys.stderr)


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
