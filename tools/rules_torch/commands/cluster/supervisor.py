"""Supervisor starts a machine's services, and starts again any that dies."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rules_torch.commands.cluster.state import State
from rules_torch.errors import Error
from rules_torch.launcher import ROOT, environment
from rules_torch.pins import fetch, lock

_PATIENCE_SECONDS = 180
# Actions must not find the tools or the secrets of whoever started the cluster.
VARIABLES = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}


@dataclass(frozen=True)
class Service:
    name: str
    command: Sequence[str | Path]
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Process:
    name: str
    running: bool
    description: str


def python() -> Path:
    """The interpreter that has Supervisor and BuildGrid."""
    return environment.python("python-3.13", ["pypi-buildgrid"], [ROOT / "tools"])


def debian_command(bundle: str, program: str) -> list[str]:
    """Start a program of a Debian bundle with the bundle's own glibc, which a host may lack."""
    tree = fetch.tree(lock.named(bundle))
    libraries = f"{tree}/usr/lib/x86_64-linux-gnu"
    return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", libraries, f"{tree}/{program}"]


def start(state: State, services: Sequence[Service]) -> None:
    """Start the services in the background, in order. They are stopped in reverse order."""
    sections = []
    for priority, service in enumerate(services):
        settings = {
            "command": shlex.join(map(str, service.command)).replace("%", "%%"),
            "priority": priority,
            "autorestart": "true",
            "startsecs": 0,
            "killasgroup": "true",
            "redirect_stderr": "true",
            "stdout_logfile": state.log(service.name),
            "stdout_logfile_backups": 1,
            **service.settings,
        }
        sections += ["", f"[program:{service.name}]", *(f"{k} = {v}" for k, v in settings.items())]
    config = state.render("supervisor.conf", programs="\n".join(sections))
    # Supervisor inherits this lock. It says that the cluster runs, as no stale pid file can.
    with (state.folder("run") / "running").open("a") as running:
        fcntl.flock(running, fcntl.LOCK_EX)
        subprocess.Popen(
            [python(), "-m", "supervisor.supervisord", "--nodaemon", "--silent", "-c", config],
            cwd=state.root,
            env=VARIABLES,
            stdin=running,
            stdout=state.log("supervisor-start").open("w"),
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    wait(state, "supervisor-start", lambda: bool(processes(state)))


def is_running(state: State) -> bool:
    try:
        with (state.root / "run" / "running").open() as running:
            fcntl.flock(running, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def control(state: State, *arguments: str) -> str:
    """Run supervisorctl."""
    config = state.root / "config" / "supervisor.conf"
    command = [str(python()), "-m", "supervisor.supervisorctl", "-c", str(config), *arguments]
    return subprocess.run(command, env=VARIABLES, capture_output=True, text=True).stdout


def processes(state: State) -> list[Process]:
    rows = (line.split(None, 2) for line in control(state, "status").splitlines())
    return [
        Process(row[0], row[1] == "RUNNING", " ".join([row[1].lower(), *row[2:]]))
        for row in rows
        if len(row) > 1 and row[1].isupper()
    ]


def stop(state: State) -> None:
    """Stop every service, and wait until they are gone."""
    if is_running(state):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((state.root / "run" / "supervisor.pid").read_text()), signal.SIGTERM)
        wait(state, "supervisor", lambda: not is_running(state))


def wait(state: State, service: str, ready: Callable[[], bool]) -> None:
    """Wait for a service to get ready. If it does not, fail with the end of its log."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not ready():
        if time.monotonic() > deadline or not (is_running(state) or ready()):
            log = state.log(service)
            tail = log.read_text(errors="replace")[-1500:] if log.exists() else ""
            raise Error(f"{service} did not get ready. The end of {log}:\n{tail}")
        time.sleep(0.5)
