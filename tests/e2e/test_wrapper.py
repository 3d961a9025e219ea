"""tools/bazel and the build report, in a workspace that is not rules_torch."""

import os
import shutil
import subprocess
import uuid

import pytest

from rules_torch.commands.report.__main__ import main as report
from rules_torch.launcher import disk_cache
from rules_torch.pins import fetch, lock
from support import ROOT, chain
from support.bazel import Bazel
from support.hosts import LOCAL


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    base = tmp_path_factory.mktemp("output_base")
    bazel = Bazel(chain.create(tmp_path_factory.mktemp("other")), [f"--output_base={base}"])
    yield bazel
    bazel("clean", "--expunge")


@pytest.fixture
def salt():
    return f"--define=first=two 'words' {uuid.uuid4()}"


def cached_in(folder, spawn):
    return (folder / "ac" / spawn.key[:2] / spawn.key).exists()


def test_sandbox_and_shared_cache_are_on(other, salt):
    (spawn,) = other.spawns("first", salt)
    assert spawn.runner == LOCAL
    assert cached_in(disk_cache.path(), spawn)
    assert "two 'words'" in (other.workspace / "bazel-bin/first.txt").read_text()


def test_rc_file_moves_the_cache(other, salt, tmp_path):
    (tmp_path / "rc").write_text(f"common --disk_cache={tmp_path}")
    moved = Bazel(other.workspace, [*other.startup, f"--bazelrc={tmp_path}/rc"])
    (spawn,) = moved.spawns("first", salt)
    assert cached_in(tmp_path, spawn)
    assert not cached_in(disk_cache.path(), spawn)


def test_flag_turns_the_cache_off(other, salt):
    other("build", "first", salt)
    other("clean")
    assert len(other.executed("first", salt, "--disk_cache=")) == 1


def test_report_names_the_flag_behind_a_miss(other, salt, tmp_path, capsys):
    for log, suffix in (("a", ""), ("b", "!"), ("c", "!")):
        other("clean")
        other("build", "second", salt + suffix, f"--execution_log_compact_file={tmp_path}/{log}")
    options = [f"--against={tmp_path}/a", f"--timeline={tmp_path}/b.svg", "--min-hits=100"]
    assert report([f"{tmp_path}/b", *options]) == 1
    said = capsys.readouterr().out
    assert "0 from a cache (0%), 2 executed" in said
    assert f"{salt[-12:]}!'\n      1 actions, such as Step first.txt" in said
    assert "follows from another action's new output" in said
    assert (tmp_path / "b.svg").read_text().count("<rect") == 2
    assert report([f"{tmp_path}/c", "--min-hits=100"]) == 0


def test_cache_hit_is_placed_in_the_build_that_took_it(other, salt):
    other("build", "first", salt)
    other("clean")
    hit, executed = other.spawns("second", salt)
    assert hit.cached
    assert hit.start + hit.duration == pytest.approx(executed.start, abs=1e-3)


@pytest.mark.skipif(not shutil.which("bazelisk"), reason="bazelisk is not on PATH")
def test_bazelisk_runs_the_wrapper():
    # bazelisk insists on a Bazel of its own, which it would download, and the wrapper ignores.
    own = {"USE_BAZEL_VERSION": str(fetch.tree(lock.named("bazel")) / "bin/bazel-real")}
    command = ["bazelisk", "info", "install_base"]
    said = subprocess.check_output(command, cwd=ROOT, env=os.environ | own, text=True)
    assert said.startswith(str(fetch.tree(lock.named("bazel"))))


@pytest.mark.full
def test_bzlmod_needs_no_registry(bazel_in, checkout):
    bazel_in(checkout)("test", "--config=bzlmod", "//tests/cc:all")
