"""The folder that holds one machine's part of a cluster: settings, secrets, data and logs."""

from __future__ import annotations

import os
import pwd
import secrets
import string
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import store

# A socket's path has at most 107 bytes, and the longest one adds this many to the folder's.
_LONGEST_PATH = 107 - len("/postgres/run/.s.PGSQL.5432")
_PLAIN = frozenset(string.ascii_letters + string.digits + "/._+-")


class _Template(string.Template):
    delimiter = "@"  # nginx uses `$`, and Supervisor `%`.


@dataclass(frozen=True)
class State:
    root: Path

    def __post_init__(self) -> None:
        if len(str(self.root)) > _LONGEST_PATH or not _PLAIN.issuperset(str(self.root)):
            raise Error(
                f"the servers cannot keep their sockets in {self.root}. Pass --state with a path "
                f"of at most {_LONGEST_PATH} letters, digits and characters of /._+-"
            )

    def folder(self, name: str, owner: pwd.struct_passwd | None = None) -> Path:
        """A subfolder that only its owner can enter."""
        if not self.root.is_dir():
            self.root.mkdir(parents=True)
            self.root.chmod(0o755)
        path = self.root / name
        path.mkdir(mode=0o700, exist_ok=True)
        if owner:
            os.chown(path, owner.pw_uid, owner.pw_gid)
        return path

    def secret(self, name: str) -> str:
        """A random value that lasts until its file is deleted."""
        path = self.folder("secrets") / name
        if not path.exists():
            write_private(path, secrets.token_hex(24))
        return path.read_text()

    def render(self, template: str, **values: object) -> Path:
        """Write a server's configuration file from its template."""
        text = (Path(__file__).parent / "templates" / template).read_text()
        path = self.folder("config") / template
        return write_private(path, _Template(text).substitute(values, state=self.root))

    def log(self, service: str) -> Path:
        return self.folder("logs") / f"{service}.log"


def default_root() -> Path:
    """Root's home will not do for root, as the servers then run as `nobody`."""
    return Path("/var/lib/rules_torch_cluster") if os.geteuid() == 0 else store.home() / "cluster"


def service_user() -> pwd.struct_passwd | None:
    """The user that nginx and PostgreSQL switch to, if any. Neither should run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def write_private(path: Path, text: str, mode: int = 0o600) -> Path:
    """Replace a file in one step, with no moment at which others can read it."""
    partial = path.with_name(path.name + ".partial")
    with open(partial, "w", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text)
    return partial.replace(path)
