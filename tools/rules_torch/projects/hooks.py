"""Calls the project's own build backend."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil
from pyproject_hooks import BackendUnavailable, BuildBackendHookCaller, BuildBackendWarning

from rules_torch import redact
from rules_torch.errors import Error
from rules_torch.projects.machine import python
from rules_torch.projects.machine.layout import Machine
from rules_torch.projects.table import Table


class BackendFailedError(Exception):
    """`said` is the backend's output."""

    def __init__(self, said: str) -> None:
        super().__init__(said)
        self.said = said


def _kill(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                each.kill()


class Backend:
    """Its output goes to `log`, and if `verbose` to the user. It is killed when `ended` is set."""

    def __init__(
        self,
        machine: Machine,
        project: Path,
        table: Table,
        log: Path,
        verbose: bool,
        ended: threading.Event,
    ) -> None:
        self._machine, self._log, self._verbose, self._ended = machine, log, verbose, ended
        self._name = f"{python.GUEST}.table_backend:backend" if table.modules else table.backend
        self._said: list[str] = []
        try:
            self._hooks = BuildBackendHookCaller(
                str(project), self._name, table.backend_path, self._run, str(machine.python)
            )
        except ValueError as error:
            raise Error(f"`backend-path` in pyproject.toml is not valid: {error}.") from None

    def _run(
        self,
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        with (
            self._log.open("a", encoding="utf-8") as log,
            subprocess.Popen(
                cmd,
                cwd=cwd,
                env={**self._machine.variables, **(extra_environ or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                umask=0o022,
            ) as process,
        ):
            started = psutil.Process(process.pid)

            def watch() -> None:
                while process.returncode is None:
                    if self._ended.wait(0.1):
                        return _kill(started)

            threading.Thread(target=watch, daemon=True).start()
            for line in map(redact.text, process.stdout or ()):
                self._said.append(line)
                for file in (log, sys.stderr) if self._verbose else (log,):
                    print(line, end="", file=file, flush=True)
        if process.returncode:
            raise BackendFailedError("".join(self._said))
        if not os.path.exists(os.path.join(cmd[-1], "output.json")):
            raise BackendFailedError(
                "".join([*self._said, "It ended with status 0, and made nothing."])
            )

    def call(self, hook: str, *arguments: Any) -> Any:
        warnings.simplefilter("ignore", BuildBackendWarning)
        try:
            return getattr(self._hooks, hook)(*arguments)
        except BackendUnavailable as error:
            raise BackendFailedError(f"{error.traceback}{error}") from None
