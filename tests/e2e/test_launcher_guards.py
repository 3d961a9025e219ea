"""What the launcher guards against, with both versions of the real Bazel."""

import os
import re
import signal
import subprocess
import sys

import pytest

from rules_torch.commands import init
from rules_torch.launcher import path_flags
from support import ROOT, chain, control_groups
from support.bazel import Bazel
from support.waiting import is_alive, until

IN_GROUP = """
import pathlib, sys
from rules_torch.launcher import bazel, limits
limits.PROC = pathlib.Path(sys.argv.pop(1))
bazel.main()
"""
BUILD = """
genrule(
    name = "waiting",
    outs = ["never"],
    cmd = "echo $$$$ >$(gate)/part; mv $(gate)/part $(gate)/pid; exec sleep 600",
    local = True,
)
"""


@pytest.fixture(scope="module", params=["7", "9"])
def plain(request, tmp_path_factory):
    top = tmp_path_factory.mktemp("plain")
    folder = chain.create(top / "workspace", request.param)
    with (folder / ".bazelrc").open("a") as rc:
        rc.write(f"startup --output_base={top}/base\n")
    bazel = Bazel(folder, env={"RULES_TORCH_BAZEL": request.param})
    yield bazel
    bazel("clean", "--expunge")


@pytest.fixture(scope="module")
def initialized(tmp_path_factory):
    top = tmp_path_factory.mktemp("initialized")
    init.write(top / "workspace")
    (top / "workspace/user.bazelrc").write_text(f"startup --output_base={top}/base\n")
    (top / "workspace/BUILD.bazel").write_text(BUILD)
    bazel = Bazel(top / "workspace")
    yield bazel
    bazel("clean", "--expunge")


def test_each_flag_that_bazel_calls_a_path_is_known(plain):
    named = re.findall(r"(?m)^  --(\w+) \(a path", plain("help", "build", "--long").stdout)
    assert "disk_cache" in named
    assert set(named) - {*path_flags.PLAIN, *path_flags.PROGRAMS} == set()


@pytest.mark.parametrize("limit", [{"job/cpu.max": "1000 1000"}, {"job/memory.max": 1 << 29}])
def test_bazel_keeps_within_the_limit_of_a_parent_group(plain, tmp_path, limit):
    control_groups.write(tmp_path, 2, limit)
    command = [sys.executable, "-c", IN_GROUP, tmp_path, "build", "alone_1", "alone_2", "--jobs=2"]
    command += [f"--define=gate={tmp_path}", "--disk_cache="]
    subprocess.run(command, cwd=plain.workspace, env=os.environ | plain.env, check=True)


@pytest.mark.parametrize("put_back", ["during the build", "after it", "after Ctrl-C"])
def test_a_file_that_is_saved_during_a_build_leaves_no_wrong_result(plain, tmp_path, put_back):
    source, output = plain.workspace / "a.source", plain.workspace / "bazel-bin/slow_reader.txt"
    source.write_text("earlier")
    build = ["build", "after_reader", "slow_reader", f"--define=gate={tmp_path}"]
    build.append(f"--disk_cache={tmp_path}/cache")
    (tmp_path / "hold").touch()
    options = {"cwd": plain.workspace, "env": os.environ | plain.env}
    with subprocess.Popen(plain.command(*build), **options) as first:
        until(lambda: (tmp_path / "started").exists() or first.poll() is not None)
        source.write_text("edited")
        (tmp_path / "open").touch()
        until(lambda: (tmp_path / "read").exists() or first.poll() is not None)
        if put_back == "during the build":
            source.write_text("earlier")
        if put_back == "after Ctrl-C":
            first.send_signal(signal.SIGINT)
            assert first.wait() == 8
        (tmp_path / "hold").unlink()
    if put_back != "after Ctrl-C":
        assert (first.returncode, output.read_text().strip()) == (0, source.read_text())
    source.write_text("earlier")
    for _ in ("from the output tree", "from the disk cache"):
        plain(*build)
        assert output.read_text().strip() == "earlier"
        plain("clean")


def test_a_file_that_keeps_changing_fails_the_build(plain, tmp_path):
    (plain.workspace / "a.source").touch()
    said = plain.fails("build", "restless", f"--disk_cache={tmp_path}")
    assert said.count("a.source was saved during the build") == 3
    assert not (plain.workspace / "bazel-bin/restless.txt").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_release_stops_its_build(initialized, tmp_path, number):
    (tmp_path / "release.toml").write_text('[builds.a]\ntargets = ["//:waiting"]\n')
    command = [ROOT / "tools/command", "release", tmp_path / "release.toml", tmp_path / "out/dist"]
    command.append(f"--define=gate={tmp_path}")
    with subprocess.Popen(command, cwd=initialized.workspace) as release:
        until(lambda: (tmp_path / "pid").exists() or release.poll() is not None)
        release.send_signal(number)
    pid = int((tmp_path / "pid").read_text())
    until(lambda: not is_alive(pid))
    until(lambda: not any((tmp_path / "out").iterdir()))
