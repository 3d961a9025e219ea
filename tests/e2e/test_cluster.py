"""Bazel against the real servers, with their faults."""

import hashlib
import os
import signal
import ssl
import subprocess
import uuid
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from rules_torch.commands.cluster import ticket
from support import chain
from support.bazel import Bazel
from support.cluster import Machine, ancestors, wait_until
from support.hosts import LOCAL

API = "/build.bazel.remote.execution.v2"
both_protocols = pytest.mark.parametrize("http", [True, False], ids=["http", "grpc"])


@pytest.fixture(scope="module")
def cluster():
    with Machine() as machine:
        machine.up("--workers=2")
        yield machine


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    base = tmp_path_factory.mktemp("output_base")
    bazel = Bazel(chain.create(tmp_path_factory.mktemp("chain")), [f"--output_base={base}"])
    yield bazel
    bazel("clean", "--expunge")


class Build:
    """Builds from nothing, with actions that no earlier test has cached."""

    def __init__(self, bazel, gate):
        self.bazel, self.gate, self.salt = bazel, gate, uuid.uuid4().hex
        self.flags = [f"--define=first={self.salt}", f"--define=gate={gate}"]

    def __call__(self, *arguments):
        self.bazel("clean")
        return [spawn.runner for spawn in self.bazel.spawns(*self.flags, *arguments, timeout=600)]

    def until_gate(self, *arguments):
        """Start a build of :last, and return it once :gated is running."""
        command = self.bazel.command("build", "last", *self.flags, *arguments)
        process = subprocess.Popen(command, cwd=self.bazel.workspace, stderr=subprocess.PIPE)
        wait_until(lambda: self.runners() or process.poll() is not None)
        return process

    def finish(self, process):
        (self.gate / "open").touch()
        messages = process.communicate(timeout=600)[1].decode()
        assert process.returncode == 0, messages
        assert self.output("last") == f"\n{self.salt}\n\n\n"
        return messages

    def runners(self):
        started = self.gate / "started"
        return [int(pid) for pid in started.read_text().split()] if started.exists() else []

    def output(self, name):
        return (self.bazel.workspace / "bazel-bin" / f"{name}.txt").read_text()


@pytest.fixture
def build(cluster, client, tmp_path):
    wait_until(cluster.takes_work)  # An earlier test may have cut the workers off.
    yield Build(client, tmp_path)
    (tmp_path / "open").touch()


@both_protocols
def test_reader_gets_what_ci_wrote(cluster, client, build, http):
    cluster.connect(client, "write", http)
    assert build("second", "--config=ci") == [LOCAL] * 2
    cluster.connect(client, "read", http)
    assert build("second", "--config=remote-cache") == ["remote cache hit"] * 2
    assert build.output("second") == f"\n{build.salt}\n"
    assert not (client.workspace / "bazel-bin/first.txt").exists()


@both_protocols
@pytest.mark.parametrize(("right", "config"), [("read", "ci"), ("write", "remote-cache")])
def test_writing_takes_the_right_and_the_config(cluster, client, build, http, right, config):
    cluster.connect(client, right, http)
    assert build("first", f"--config={config}") == [LOCAL]
    assert build("first", f"--config={config}") == [LOCAL]
    assert not cluster.blobs(hashlib.sha256(f"{build.salt}\n".encode()).hexdigest())


@pytest.mark.parametrize(
    ("call", "rights"),
    [
        (f"GET /ac/{'0' * 64}", {"read", "write"}),
        (f"PUT /ac/{'1' * 64}", {"write"}),
        (f"DELETE /ac/{'1' * 64}", set()),
        (f"POST {API}.ActionCache/GetActionResult", {"read", "write"}),
        (f"POST {API}.ActionCache/UpdateActionResult", {"write"}),
        (f"POST {API}.Execution/Execute", {"write"}),
        ("POST /google.bytestream.ByteStream/Write", {"write", "worker"}),
        ("POST /google.devtools.remoteworkers.v1test2.Bots/CreateBotSession", {"worker"}),
    ],
)
def test_rights(cluster, call, rights):
    tickets = {right: ticket.read(cluster.ticket(right), right) for right in ticket.RIGHTS}
    tls = ssl.create_default_context(cadata=tickets["read"].certificate)

    def admitted(right):
        headers = {"Authorization": f"Bearer {tickets[right].token}"} if right else {}
        with closing(HTTPSConnection("127.0.0.1", cluster.port, context=tls)) as connection:
            connection.request(*call.split(), body=b"", headers=headers)
            return connection.getresponse().status != 403

    assert set(filter(admitted, [*tickets, None])) == rights


def test_token_reaches_no_log(cluster, client, build, tmp_path):
    cluster.connect(client, "write")
    logs = [
        f"--build_event_json_file={tmp_path}/events",
        f"--execution_log_json_file={tmp_path}/log",
    ]
    said = client("build", "first", *build.flags, "--config=remote", "--announce_rc", *logs).stderr
    files = [tmp_path / "events", tmp_path / "log", *(cluster.root / "logs").iterdir()]
    said += "".join(file.read_text() for file in files)
    assert "--credential_helper" in said
    for right in ticket.RIGHTS:
        assert ticket.read(cluster.ticket(right), right).token not in said


@both_protocols
@pytest.mark.parametrize("fault", ["evicted", "corrupt"])
@pytest.mark.parametrize(
    "target",
    [
        pytest.param("first", id="output", marks=pytest.mark.full),
        pytest.param("second", id="input"),
    ],
)
def test_lost_blob_is_built_again(cluster, client, build, http, fault, target):
    cluster.connect(client, "write", http)
    build("first", "--config=ci")
    (blob,) = cluster.blobs(hashlib.sha256(f"{build.salt}\n".encode()).hexdigest())
    blob.unlink() if fault == "evicted" else blob.write_text(build.salt[::-1] + "\n")
    cluster.connect(client, "read", http)
    build(target, "--config=remote-cache")
    assert build.output(target).strip() == build.salt


@both_protocols
def test_cache_is_down(cluster, client, build, http):
    cluster.connect(client, "write", http)
    with cluster.stopped("nginx"):
        assert "WARNING" in client("build", "second", *build.flags, "--config=ci").stderr
    assert build.output("second") == f"\n{build.salt}\n"


@pytest.mark.full
@both_protocols
def test_cache_dies_while_it_holds_an_input(cluster, client, build, http):
    cluster.connect(client, "write", http)
    build("first", "--config=ci")
    client("clean")
    process = build.until_gate("--config=ci")
    with cluster.stopped("nginx"):
        build.finish(process)


def test_remote_results_are_cached_for_local_builds(cluster, client, build):
    cluster.connect(client, "write")
    assert build("second", "--config=remote") == ["remote"] * 2
    assert build.output("second") == f"\n{build.salt}\n"
    cluster.connect(client, "read")
    assert build("second", "--config=remote-cache") == ["remote cache hit"] * 2


def test_cache_is_trimmed_to_its_limit():
    with Machine() as small:
        small.up("--cache-only", "--cache-gb=2.5e-6")
        folder = small.root / "web/cache/cas/00"
        folder.mkdir(parents=True)
        for age in range(4):
            (folder / str(age)).write_bytes(bytes(1000))
            os.utime(folder / str(age), (age, age))
        small.control("restart", "janitor")
        wait_until(lambda: sorted(os.listdir(folder)) == ["2", "3"])
        assert "already run" in small("up", check=False).stderr


def test_remote_without_an_executor_fails(cluster, client, build):
    cluster.connect(client, "read")
    assert "strategy" in client.fails("build", "first", *build.flags, "--config=remote")


@pytest.mark.full
def test_gpu_action_waits_for_a_gpu_worker_that_joins(cluster, client, build):
    cluster.connect(client, "write")
    command = client.command("build", "on_gpu", f"--define=on_gpu={build.salt}", "--config=remote")
    process = subprocess.Popen(command, cwd=client.workspace)
    wait_until(lambda: "Queued actions: 1" in cluster("status").stdout)
    with Machine() as other:
        other("worker", cluster.ticket("worker"), "--workers=1", "--gpu")
        assert process.wait(600) == 0
        assert "Connected workers: 3" in cluster("status").stdout


@pytest.mark.full
def test_action_of_a_killed_worker_runs_again(cluster, client, build):
    cluster.connect(client, "write")
    process = build.until_gate("--config=remote")
    workers = {int(cluster.control("pid", f"worker-{number}")) for number in (1, 2)}
    (victim,) = workers.intersection(ancestors(build.runners()[0]))
    os.kill(victim, signal.SIGKILL)
    wait_until(lambda: len(build.runners()) == 2)
    build.finish(process)


@pytest.mark.full
def test_build_says_when_the_last_worker_goes(cluster, client, build):
    cluster.connect(client, "write")
    process = build.until_gate("--config=remote")
    with cluster.stopped("worker-1", "worker-2"):
        assert "no worker is connected" in process.communicate(timeout=600)[1].decode()


@pytest.mark.full
def test_results_survive_a_restart_with_no_workers(cluster, client, build):
    for http in (True, False):
        cluster.connect(client, "write", http)
        build("first", "--config=ci")
    cluster("down")
    cluster.up("--workers=0")
    for http in (True, False):
        cluster.connect(client, "write", http)
        assert build("first", "--config=remote-cache") == ["remote cache hit"]
    assert "no worker is connected" in client.fails(
        "build", "second", *build.flags, "--config=remote"
    )
    assert cluster("status", check=False).returncode == 1
