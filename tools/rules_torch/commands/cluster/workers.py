"""buildbox workers. Those of one machine share a buildbox-casd, which keeps their inputs."""

from __future__ import annotations

import http.client
import shlex
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from rules_torch.commands.cluster.state import State, write_private
from rules_torch.commands.cluster.supervisor import Service, debian_command
from rules_torch.commands.cluster.ticket import Ticket
from rules_torch.errors import Error


@dataclass(frozen=True)
class Settings:
    """`count` workers, which each run one action at a time."""

    count: int
    gpu: bool
    cache_bytes: int


def names(state: State, settings: Settings) -> list[str]:
    """The names by which the server knows this machine's workers."""
    machine = f"{socket.gethostname()}-{state.secret('machine')[:4]}"
    return [f"{machine}-{number}" for number in range(1, settings.count + 1)]


def services(state: State, ticket: Ticket, settings: Settings) -> list[Service]:
    if not settings.count:
        return []
    secrets = state.folder("secrets")
    certificate = write_private(secrets / "server.pem", ticket.certificate)
    token = write_private(secrets / "server.token", ticket.token)

    def remote(service: str) -> list[str]:
        return [
            f"--{service}-remote=https://{ticket.address}",
            f"--{service}-server-cert={certificate}",
            f"--{service}-access-token={token}",
        ]

    local = f"unix:{state.folder('run')}/casd.sock"
    casd = [*debian_command("buildbox", "usr/bin/buildbox-casd"), *remote("cas"), f"--bind={local}"]
    casd += [f"--quota-high={settings.cache_bytes}", str(state.folder("casd"))]
    worker = [*debian_command("buildbox", "usr/bin/buildbox-worker"), *remote("bots")]
    worker += [f"--cas-remote={local}", "--max-wait-time=10"]
    worker += [f"--buildbox-run={_runner(state)}"]
    worker += ["--platform=OSFamily=linux", *(["--platform=gpu=1"] if settings.gpu else [])]
    quick = {"stopwaitsecs": "3"}
    return [Service("casd", casd, quick)] + [
        Service(f"worker-{number}", [*worker, name], quick)
        for number, name in enumerate(names(state, settings), 1)
    ]


def check(ticket: Ticket) -> None:
    """Fail now if the server cannot be reached or refuses the ticket. A worker would only retry."""
    try:
        context = ssl.create_default_context(cadata=ticket.certificate)
        connection = http.client.HTTPSConnection(ticket.address, timeout=20, context=context)
        connection.request("GET", "/right", headers={"Authorization": f"Bearer {ticket.token}"})
        right = connection.getresponse().read().decode()
        connection.close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Error(
            f"cannot reach the cluster at {ticket.address}: {error}. "
            "Check that it is up, and that the ticket is its current one."
        ) from error
    if right != ticket.right:
        raise Error(f"the cluster at {ticket.address} refuses the ticket. Copy its current one.")


def _runner(state: State) -> Path:
    """A script that starts the runner, which a worker takes as a single path."""
    words = shlex.join(debian_command("buildbox", "usr/bin/buildbox-run-hosttools"))
    return write_private(state.folder("run") / "runner", f'#!/bin/sh\nexec {words} "$@"\n', 0o700)
