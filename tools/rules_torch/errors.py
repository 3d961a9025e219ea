"""The base exception, and the entry point of every program."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
import traceback
from collections.abc import Callable

from rules_torch import processes, redact


class Error(Exception):
    """A failure that the user can act on. The message names the value, the cause and the fix."""

    def __str__(self) -> str:
        return redact.text(super().__str__())


def run(main: Callable[[], int | None]) -> None:
    """Run a program's `main` and exit with its status.

    SIGTERM and SIGHUP unwind it like Ctrl-C, and nothing on standard error shows a credential.
    """
    with processes.stoppable(), contextlib.redirect_stderr(redact.Stream(sys.stderr)):
        try:
            try:
                status = main() or 0
            finally:
                print(end="", flush=True)
        except KeyboardInterrupt as stop:
            status = 128 + (stop.number if isinstance(stop, processes.Stopped) else signal.SIGINT)
        except Exception as error:
            status = _report(error)
    sys.exit(status)


def _report(error: Exception) -> int:
    is_pipe = any(isinstance(each, BrokenPipeError) for each in (error, error.__context__))
    if is_pipe and (closed := _closed_outputs()):
        for descriptor in closed:  # Python flushes them again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return 128 + signal.SIGPIPE
    sys.stderr.write(f"error: {error}\n" if isinstance(error, Error) else traceback.format_exc())
    return 1


def _closed_outputs() -> list[int]:
    """Those of standard output and error whose reader, such as `head`, has gone."""
    poll = select.poll()
    for descriptor in (1, 2):
        poll.register(descriptor, select.POLLERR)
    return [descriptor for descriptor, _ in poll.poll(0)]
