"""A real cluster on loopback, driven through its command."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rules_torch.commands.cluster import database, janitor, supervisor, ticket
from rules_torch.commands.cluster.state import State


class Machine:
    """One state folder. It is not under pytest's, which the user `nobody` cannot enter."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="cluster-"))
        self.root.chmod(0o711)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("down")
        shutil.rmtree(self.root)

    def __call__(self, *arguments, check=True, prefix=()):
        command = [
            *prefix,
            sys.executable,
            "-m",
            "rules_torch.commands.cluster",
            *map(str, arguments),
        ]
        result = subprocess.run([*command, f"--state={self.root}"], capture_output=True, text=True)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def up(self, *arguments):
        return self("up", f"--port={self.port}", *arguments)

    def ticket(self, right):
        return self.root / "tickets" / f"{right}.json"

    def connect(self, bazel, right, http=False):
        """Point a workspace at this cluster alone."""
        issued = ticket.read(self.ticket(right), right)
        rc = ticket.connect(issued, self.root / f"client-{right}-{http}", http=http)
        (bazel.workspace / "user.bazelrc").write_text(f"common --disk_cache=\nimport '{rc}'\n")

    def takes_work(self):
        state = State(self.root)
        return janitor.marker(state).exists() and database.workers(state)

    def control(self, *arguments):
        return supervisor.control(State(self.root), *arguments)

    @contextlib.contextmanager
    def stopped(self, *services):
        self.control("stop", *services)
        try:
            yield
        finally:
            self.control("start", *services)

    def blobs(self, sha256):
        """The copies of a file in the HTTP and the gRPC cache."""
        paths = [
            f"web/cache/cas/{sha256[:2]}/{sha256}",
            f"grpc/cas/objects/{sha256[:2]}/{sha256[2:]}",
        ]
        return [self.root / path for path in paths if (self.root / path).exists()]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.2)


def ancestors(pid):
    """A process, its parent, and so on."""
    while pid:
        yield pid
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def without_host_tools():
    """A command prefix under which the host's compilers, Pythons and headers are gone."""
    patterns = ("cc", "c++", "*gcc*", "*g++*", "cpp*", "clang*", "as", "ld", "ar", "python*")
    folders = ("/usr/bin", "/usr/local/bin")
    programs = {p.resolve() for f in folders for pattern in patterns for p in Path(f).glob(pattern)}
    trees = ("/usr/include", "/usr/lib/gcc", "/usr/local/cuda")
    hidden = [os.path.realpath(tree) for tree in trees if os.path.isdir(tree)]
    bubblewrap = supervisor.debian_command("buildbox", "usr/bin/bwrap")
    return [
        *(*bubblewrap, "--dev-bind", "/", "/"),
        *(word for p in programs if p.is_file() for word in ("--ro-bind", os.devnull, str(p))),
        *(word for folder in hidden for word in ("--tmpfs", folder)),
    ]
