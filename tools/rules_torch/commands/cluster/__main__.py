"""Run a remote cache and an execution service for a team. See docs/remote.md."""

from __future__ import annotations

import argparse
import dataclasses
import hashlib
import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.cluster import database, janitor, server, supervisor, ticket, workers
from rules_torch.commands.cluster.state import State, default_root
from rules_torch.errors import Error
from rules_torch.pins.fetch import files, store


def _up(arguments: argparse.Namespace) -> int:
    state, execution = State(arguments.state), not arguments.cache_only
    settings = server.Settings(
        arguments.listen, arguments.host, arguments.port, arguments.cache_gb, execution
    )
    local = workers.Settings(arguments.workers * execution, arguments.gpu, arguments.inputs_gb)
    _require_stopped(state)
    server.check_port(settings)
    services = server.services(state, settings)
    tickets = state.folder("tickets")
    own = dataclasses.replace(
        ticket.read(tickets / "worker.json", "worker"), host=settings.local_address
    )

    def finish() -> None:
        server.finish_start(state, settings)
        if local.count:
            supervisor.control(state, "start", "all")
            wanted = set(workers.names(state, local))
            supervisor.wait(state, "worker-1", lambda: wanted <= set(database.workers(state) or []))
            janitor.marker(state).touch()

    late = [
        dataclasses.replace(service, settings={**service.settings, "autostart": "false"})
        for service in workers.services(state, own, local)
    ]
    _start(state, services + late, finish)
    print(f"The cluster is up at {settings.name}:{settings.port}, with {local.count} workers.")
    print(f"To build with it: rules-torch cluster connect {tickets}/write.json >> user.bazelrc")
    return 0


def _worker(arguments: argparse.Namespace) -> int:
    state, issued = State(arguments.state), ticket.read(arguments.ticket, "worker")
    _require_stopped(state)
    workers.check(issued)
    settings = workers.Settings(arguments.workers, arguments.gpu, arguments.inputs_gb)
    if not settings.count:
        raise Error("--workers is 0, which leaves nothing to start. Give 1 or more.")
    _start(state, workers.services(state, issued, settings), lambda: None)
    print(f"Started {settings.count} workers for the cluster at {issued.address}.")
    return 0


def _connect(arguments: argparse.Namespace) -> int:
    issued = ticket.read(arguments.ticket, "read", "write")
    name = hashlib.sha256(f"{issued.address} {issued.right} {arguments.http}".encode()).hexdigest()
    rc = ticket.connect(issued, store.home() / "clients" / name[:16], http=arguments.http)
    print(f"import '{rc}'")
    return 0


def _status(arguments: argparse.Namespace) -> int:
    state = State(arguments.state)
    if not supervisor.is_running(state):
        print(f"Nothing runs in {state.root}.")
        return 1
    processes = supervisor.processes(state)
    for process in processes:
        print(f"{process.name:<12}{process.description}")
    healthy, names = all(process.running for process in processes), {p.name for p in processes}
    if "nginx" in names:
        folders = filter(Path.is_dir, janitor.cache_folders(state))
        sizes = [e.stat().st_size for f in folders for _, e in files.walk(f) if e.is_file()]
        print(f"Cache: {sum(sizes) / 1e9:.2f} GB in {len(sizes)} files")
    if "buildgrid" in names:
        connected = database.workers(state) or []
        print(f"Connected workers: {len(connected)}", *connected, sep="\n  ")
        print(f"Queued actions: {database.queued(state)}")
        healthy &= bool(connected)
    return int(not healthy)


def _down(arguments: argparse.Namespace) -> int:
    state = State(arguments.state)
    running = supervisor.is_running(state)
    supervisor.stop(state)
    print(f"Stopped. The data stays in {state.root}." if running else "Nothing was running.")
    return 0


def _require_stopped(state: State) -> None:
    if supervisor.is_running(state):
        raise Error(f"services already run in {state.root}. Run `down`, or pass another --state.")


def _start(state: State, services: Sequence[supervisor.Service], then: Callable[[], None]) -> None:
    """Start all of the services, or leave none running."""
    try:
        supervisor.start(state, services)
        then()
    except BaseException:
        supervisor.stop(state)
        raise


def _path(text: str) -> Path:
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), Path(text).expanduser()).resolve()


def gigabytes(text: str) -> int:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number of gigabytes")
    return int(float(text) * 1e9)


def count(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError(f"{text} is below 0")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cluster", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int], text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(run.__name__.lstrip("_"), help=text, description=text)
        added.set_defaults(run=run)
        if run is not _connect:
            text = "for data and logs (default: in the store; for root, in /var/lib)"
            added.add_argument("--state", type=_path, default=default_root(), help=text)
        return added

    up = command(_up, "start the servers and this machine's workers, in the background")
    up.add_argument("--listen", default="127.0.0.1", help="the address (default: %(default)s)")
    up.add_argument("--host", default="", help="the name by which other machines reach this one")
    up.add_argument("--port", type=int, default=8980, help="for HTTP and gRPC (default: 8980)")
    up.add_argument("--cache-gb", type=gigabytes, default="100", help="size limit (default: 100)")
    up.add_argument("--cache-only", action="store_true", help="start only the HTTP cache")
    worker = command(_worker, "start workers for another machine's cluster, in the background")
    worker.add_argument("ticket", type=_path, help="a copy of the server's tickets/worker.json")
    for each in (up, worker):
        text = "actions that this machine runs at once (default: 2)"
        each.add_argument("--workers", type=count, default=2, help=text)
        each.add_argument("--gpu", action="store_true", help="also take actions that need a GPU")
        text = "size limit of the workers' copies of inputs (default: 20)"
        each.add_argument("--inputs-gb", type=gigabytes, default="20", help=text)
    connect = command(_connect, "print the line for user.bazelrc that points Bazel at a cluster")
    connect.add_argument("ticket", type=_path, help="a copy of tickets/read.json or write.json")
    connect.add_argument("--http", action="store_true", help="use the HTTP cache, not the gRPC one")
    command(_status, "list the services and workers; fails if one is down or no worker is there")
    command(_down, "stop this machine's services, and keep their data")
    return parser


def main() -> int:
    arguments = _parser().parse_args(sys.argv[1:])
    try:
        status: int = arguments.run(arguments)
    except OSError as error:
        raise Error(f"{error}. Check the folder's owner and space, or pass --state.") from error
    return status


if __name__ == "__main__":
    errors.run(main)
