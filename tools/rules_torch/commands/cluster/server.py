"""The server's services. nginx is the only door: it ends TLS and checks each request's right."""

from __future__ import annotations

import grp
import ipaddress
import os
import re
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rules_torch.commands.cluster import database, supervisor, ticket
from rules_torch.commands.cluster.janitor import marker
from rules_torch.commands.cluster.state import State, service_user, write_private
from rules_torch.commands.cluster.supervisor import Service
from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import store

_BUILDGRID = "from buildgrid.server.app import cli; cli()"


@dataclass(frozen=True)
class Settings:
    """`listen` is the address to bind, and `host` the name by which other machines know it."""

    listen: str
    host: str
    port: int
    cache_bytes: int
    execution: bool

    def __post_init__(self) -> None:
        try:
            address = ipaddress.IPv4Address(self.listen)
        except ValueError:
            raise Error(f"--listen is {self.listen!r}. Give an IPv4 address.") from None
        if not self.host and not address.is_loopback:
            raise Error(
                f"refusing to listen on {self.listen}: without a name in its certificate, clients "
                "cannot authenticate this server. Pass --host with the name that they will use."
            )
        if not re.fullmatch(r"[A-Za-z0-9.-]*", self.host):
            raise Error(f"--host is {self.host!r}. Give a host name or an IPv4 address alone.")
        if not 0 < self.port < 65536:
            raise Error(f"--port is {self.port}. Give a number from 1 to 65535.")

    @property
    def name(self) -> str:
        return self.host or self.listen

    @property
    def local_address(self) -> str:
        return "127.0.0.1" if self.listen == "0.0.0.0" else self.listen


def check_port(settings: Settings) -> None:
    try:
        socket.create_server((settings.listen, settings.port)).close()
    except OSError as error:
        raise Error(
            f"cannot listen on {settings.listen}:{settings.port}: {os.strerror(error.errno or 0)}. "
            "Pass another --port or --listen."
        ) from error


def services(state: State, settings: Settings) -> list[Service]:
    """Write the configuration and the tickets."""
    found = [_nginx(state, settings)]
    if settings.execution:
        found = [database.service(state), *_buildgrid(state), *found]
    janitor = [
        str(supervisor.python()),
        "-m",
        "rules_torch.commands.cluster.janitor",
        str(state.root),
    ]
    janitor += [str(settings.cache_bytes), *(["--execution"] if settings.execution else [])]
    home = {"environment": f'RULES_TORCH_HOME="{store.home()}"'}
    return [*found, Service("janitor", janitor, home)]


def finish_start(state: State, settings: Settings) -> None:
    """Take the steps that need running services, and wait until all of them answer."""
    if settings.execution:
        supervisor.wait(state, "postgres", lambda: bool(database.query(state, "SELECT 1")))
        _run(supervisor.python(), "-c", _BUILDGRID, "migrate", "apply", database.url(state))
        supervisor.control(state, "start", "buildgrid")
        supervisor.wait(state, "buildgrid", lambda: _answers(f"{state.root}/web/buildgrid.sock"))
    supervisor.wait(state, "nginx", lambda: _answers((settings.local_address, settings.port)))


def _nginx(state: State, settings: Settings) -> Service:
    user = service_user()
    for folder in ("web", "web/cache", "web/tmp"):
        state.folder(folder, user)
    marker(state).unlink(missing_ok=True)
    certificate = _certificate(state, settings)
    tokens = {right: state.secret(f"{right}.token") for right in ticket.RIGHTS}
    for right, token in tokens.items():
        issued = ticket.Ticket(right, settings.name, settings.port, certificate, token)
        issued.write(state.folder("tickets") / f"{right}.json")
    config = state.render(
        "nginx.conf",
        user=f"user {user.pw_name} {grp.getgrgid(user.pw_gid).gr_name};" if user else "",
        listen=f"{settings.listen}:{settings.port}",
        **tokens,
    )
    command = supervisor.debian_command("nginx", "usr/sbin/nginx")
    command += ["-p", f"{state.root}/web", "-e", "stderr", "-c", str(config)]
    return Service("nginx", command)


def _certificate(state: State, settings: Settings) -> str:
    """A self-signed certificate, which tickets pin. It is kept while the names stay the same."""
    folder = state.folder("secrets")
    hosts = sorted({settings.name, settings.local_address})
    names = ",".join(f"{'IP' if re.fullmatch(r'[\d.]+', h) else 'DNS'}:{h}" for h in hosts)
    record = folder / "certificate.names"
    if not record.exists() or record.read_text() != names:
        openssl = fetch.tree(lock.named("python-3.13")) / "bin" / "openssl"
        _run(
            *(openssl, "req", "-config", os.devnull, "-x509", "-nodes", "-days", "3650"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=rules_torch"),
            *("-addext", f"subjectAltName={names}"),
            *("-keyout", folder / "key.pem", "-out", folder / "certificate.pem"),
        )
        write_private(record, names)
    return (folder / "certificate.pem").read_text()


def _buildgrid(state: State) -> list[Service]:
    """BuildGrid's action cache is in Redis, the one back end here that outlives a restart."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        redis = {"port": probe.getsockname()[1], "password": state.secret("redis.password")}
    state.folder("redis")
    state.folder("grpc")
    (state.root / "web" / "buildgrid.sock").unlink(missing_ok=True)
    redis_server = fetch.tree(lock.named("redis")) / "bin" / "redis-server"
    config = state.render("buildgrid.yml", database=database.url(state), **redis)
    start = [str(supervisor.python()), "-c", _BUILDGRID, "server", "start", str(config)]
    return [
        Service("redis", [redis_server, state.render("redis.conf", **redis)]),
        # nginx must be able to open the socket. The folders around its files are private.
        Service("buildgrid", start, {"autostart": "false", "umask": "000", "stopwaitsecs": "3"}),
    ]


def _answers(address: str | tuple[str, int]) -> bool:
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0


def _run(*command: str | Path) -> None:
    result = subprocess.run(command, env=supervisor.VARIABLES, capture_output=True, text=True)
    if result.returncode:
        raise Error(f"{Path(command[0]).name} failed:\n{(result.stdout + result.stderr)[-2000:]}")
