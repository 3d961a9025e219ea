"""Real packages through the cluster: the same bytes from workers and from either cache."""

import os
import shutil
import subprocess

import pytest

from rules_torch.commands.cluster import supervisor
from rules_torch.launcher import disk_cache
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.fetch.files import link_or_copy
from support.bazel import Bazel, copy_checkout
from support.cluster import Machine, wait_until, without_host_tools
from support.hosts import needs_namespaces

pytestmark = pytest.mark.full

WHEEL = "//examples/canary:wheel"
SAMPLE = "//third_party/pytorch:sample"
VARIANT = ("--config=cu121", "--config=sm90")


def wheel_hash(bazel, *flags):
    (wheel,) = bazel.outputs(WHEEL, *VARIANT, *flags)
    return file_hash(wheel)


@pytest.fixture(scope="module")
def cluster():
    """Two workers that have none of the host's tools."""
    for tool in ("gcc", "python3"):
        probe = [*without_host_tools(), "sh", "-c", f"{tool} --version || echo missing"]
        assert subprocess.check_output(probe, env=supervisor.VARIABLES) == b"missing\n"
    with Machine() as server, Machine() as workers:
        server.up("--workers=0")
        workers("worker", server.ticket("worker"), "--workers=2", prefix=without_host_tools())
        wait_until(server.takes_work)
        yield server


@pytest.fixture(scope="module")
def remote_build(cluster, tmp_path_factory):
    """The spawns of a cold remote build, and its wheel's hash."""
    base = tmp_path_factory.mktemp("output_base")
    client = Bazel(copy_checkout(tmp_path_factory.mktemp("checkout")), [f"--output_base={base}"])
    cluster.connect(client, "write")
    try:
        spawns = client.spawns(WHEEL, SAMPLE, *VARIANT, "--config=remote")
        return spawns, wheel_hash(client, "--config=remote")
    finally:
        client("clean", "--expunge")


def test_workers_build_the_same_wheel(remote_build, bazel):
    spawns, wheel = remote_build
    assert {spawn.runner for spawn in spawns if not spawn.cached} == {"remote"}
    assert wheel == wheel_hash(bazel)


@needs_namespaces
@pytest.mark.parametrize("http", [True, False], ids=["http", "grpc"])
def test_another_users_clone_only_hits(cluster, remote_build, bazel, bazel_in, checkout, http):
    built, wheel = remote_build
    if http:  # Filled from the disk cache, which has the same layout, to spare a third compile.
        bazel("build", WHEEL, SAMPLE, *VARIANT)
        for table in ("ac", "cas"):
            seed = (disk_cache.path() / table, cluster.root / "web/cache" / table)
            shutil.copytree(*seed, copy_function=link_or_copy)
    reader = bazel_in(checkout, env={"USER": "other", "LOGNAME": "other", "TZ": "Asia/Tokyo"})
    reader.prefix = ["unshare", f"--map-user={os.getuid() + 1}", f"--map-group={os.getgid() + 1}"]
    cluster.connect(reader, "read", http)
    spawns = reader.spawns(WHEEL, SAMPLE, *VARIANT, "--config=remote-cache")
    assert {spawn.key for spawn in spawns} == {spawn.key for spawn in built}
    assert {spawn.runner for spawn in spawns} == {"remote cache hit"}
    assert wheel_hash(reader, "--config=remote-cache") == wheel
