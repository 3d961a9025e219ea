"""PostgreSQL, in which BuildGrid keeps its queue and its workers."""

from __future__ import annotations

import shutil
import subprocess

from rules_torch.commands.cluster.state import State, service_user
from rules_torch.commands.cluster.supervisor import VARIABLES, Service
from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch.files import link_or_copy

_USER = "buildgrid"


def url(state: State) -> str:
    """The socket lies in a private folder, which stands in for a password."""
    return f"postgresql://{_USER}@/postgres?host={state.root}/postgres/run"


def service(state: State) -> Service:
    """Make an empty database. Nothing in it is worth keeping: results live in the caches."""
    user = service_user()
    shutil.rmtree(state.root / "postgres", ignore_errors=True)
    folder = state.folder("postgres", user)
    state.folder("postgres/run", user)
    prefix = fetch.tree(lock.named("postgresql"))
    if user:  # The store is in root's home, where `nobody` cannot read.
        prefix = shutil.copytree(
            prefix, folder / "prefix", symlinks=True, copy_function=link_or_copy
        )
    command = [f"{prefix}/bin/initdb", f"--pgdata={folder}/data", f"--username={_USER}"]
    command += ["--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
    try:
        subprocess.run(
            command,
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
            extra_groups=[] if user else None,
            cwd="/",
            env=VARIABLES,
            capture_output=True,
            text=True,
            check=True,
        )
    except PermissionError as error:
        raise Error(
            f"PostgreSQL runs as `nobody`, who cannot reach {folder}. "
            "Pass --state with a folder whose parents all users may enter."
        ) from error
    except subprocess.CalledProcessError as error:
        raise Error(f"cannot create the database in {folder}:\n{error.stderr}") from error
    command = [f"{prefix}/bin/postgres", "-D", f"{folder}/data", "-k", f"{folder}/run"]
    command += ["--listen_addresses=", "--synchronous_commit=off"]
    settings = {"stopsignal": "INT"} | ({"user": user.pw_name} if user else {})
    return Service("postgres", command, settings)


def query(state: State, statement: str) -> list[str] | None:
    """The rows that a statement gives, or None while the database does not answer."""
    psql = fetch.tree(lock.named("postgresql")) / "bin" / "psql"
    command = [str(psql), "--no-psqlrc", "-At", url(state), "-c", statement]
    result = subprocess.run(command, env=VARIABLES, capture_output=True, text=True)
    return None if result.returncode else result.stdout.splitlines()


def workers(state: State) -> list[str] | None:
    """The names of the workers that are connected and healthy."""
    alive = "bot_status = 1 AND expiry_time > now() AT TIME ZONE 'GMT'"
    return query(state, f"SELECT DISTINCT bot_id FROM bots WHERE {alive} ORDER BY 1")


def queued(state: State) -> int:
    """The number of actions that wait for a worker."""
    return int((query(state, "SELECT count(*) FROM jobs WHERE stage = 2") or ["0"])[0])
