"""Real packages through the cluster: the same bytes from workers and from either cache."""

import os
import subprocess

import pytest

from rules_torch.cluster import supervisor
from rules_torch.fetch.download import file_hash
from support.bazel import copy_checkout
from support.cluster import Machine, wait_until, without_host_tools

pytestmark = pytest.mark.full

WHEEL = "//examples/canary:wheel"
SAMPLE = "//third_party/pytorch:sample"
VARIANT = ("--config=cu121", "--config=sm90")


@pytest.fixture
def cluster():
    with Machine() as machine:
        machine.up("--workers=0")
        yield machine


def wheel_hash(bazel, *flags):
    (wheel,) = bazel.outputs(WHEEL, *VARIANT, *flags)
    return file_hash(wheel)


def test_workers_with_no_tools_build_the_same_wheel(cluster, bazel, bazel_in, checkout):
    for tool in ("gcc", "python3"):
        probe = [*without_host_tools(), "sh", "-c", f"{tool} --version"]
        assert subprocess.run(probe, env=supervisor.VARIABLES, capture_output=True).returncode
    with Machine() as workers:
        workers("worker", cluster.ticket("worker"), "--workers=2", prefix=without_host_tools())
        wait_until(cluster.takes_work)
        client = bazel_in(checkout)
        cluster.connect(client, "write")
        spawns = client.executed(WHEEL, *VARIANT, "--config=remote")
        assert {spawn.runner for spawn in spawns} == {"remote"}
        assert wheel_hash(client, "--config=remote") == wheel_hash(bazel)


@pytest.mark.parametrize("http", [True, False], ids=["http", "grpc"])
def test_another_users_clone_only_hits(cluster, bazel_in, checkout, tmp_path, http):
    writer = bazel_in(checkout)
    cluster.connect(writer, "write", http)
    written = writer.executed(WHEEL, SAMPLE, *VARIANT, "--config=ci")

    other = {"USER": "other", "LOGNAME": "other", "TZ": "Asia/Tokyo"}
    reader = bazel_in(copy_checkout(tmp_path / "else" / "where"), env=other)
    reader.prefix = ["unshare", f"--map-user={os.getuid() + 1}", f"--map-group={os.getgid() + 1}"]
    cluster.connect(reader, "read", http)
    spawns = reader.spawns(WHEEL, SAMPLE, *VARIANT, "--config=remote-cache")
    assert len(spawns) >= len(written) > 0
    assert {spawn.runner for spawn in spawns} == {"remote cache hit"}
    assert wheel_hash(reader, "--config=remote-cache") == wheel_hash(writer, "--config=ci")
