"""A ticket is all that another machine needs to reach a cluster with one right."""

from __future__ import annotations

import dataclasses
import json
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

from rules_torch.commands.cluster.state import write_private
from rules_torch.errors import Error

RIGHTS = ("read", "write", "worker")


@dataclass(frozen=True)
class Ticket:
    right: str
    host: str
    port: int
    certificate: str = field(repr=False)
    token: str = field(repr=False)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def write(self, path: Path) -> Path:
        return write_private(path, json.dumps(dataclasses.asdict(self), indent=2) + "\n")


def read(path: Path, *rights: str) -> Ticket:
    """Read a ticket, which must give one of `rights`. The name `-` stands for standard input."""
    fix = f"Copy {' or '.join(f'tickets/{right}.json' for right in rights)} from the server."
    try:
        ticket = Ticket(**json.loads(sys.stdin.read() if path.name == "-" else path.read_bytes()))
    except OSError as error:
        raise Error(f"cannot read the ticket {path}: {error.strerror}. {fix}") from error
    except (ValueError, TypeError) as error:
        raise Error(f"{path} is not a ticket. {fix}") from error
    if ticket.right not in rights:
        raise Error(f"{path} is the {ticket.right} ticket, which will not do here. {fix}")
    return ticket


def connect(ticket: Ticket, folder: Path, *, http: bool) -> Path:
    """Write an rc file that points Bazel at the cluster, and return its path.

    The token goes into a credential helper: a flag's value would show in logs and build events.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    certificate = write_private(folder / "certificate.pem", ticket.certificate)
    answer = json.dumps({"headers": {"Authorization": [f"Bearer {ticket.token}"]}})
    script = f"#!/bin/sh\ncat >/dev/null\necho {shlex.quote(answer)}\n"
    helper = write_private(folder / "credential-helper", script, 0o700)
    grpc = f"grpcs://{ticket.address}"
    flags = [
        ("remote-cache", f"--remote_cache={f'https://{ticket.address}' if http else grpc}"),
        ("remote-cache", f"--tls_certificate={certificate}"),
        ("remote-cache", f"--credential_helper={ticket.host}={helper}"),
        ("ci", "--noremote_cache_compression"),  # Neither nginx nor BuildGrid takes zstd.
    ]
    if ticket.right == "write":
        flags.append(("remote", f"--remote_executor={grpc}"))
        if http:
            flags.append(("remote", f"--remote_cache={grpc}"))
    lines = (f"common:{config} {shlex.quote(flag)}\n" for config, flag in flags)
    return write_private(folder / "bazelrc", "".join(lines))
