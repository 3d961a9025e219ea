import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from dev import checks
from rules_torch import cli as command
from rules_torch.commands import completion, init
from rules_torch.errors import Error
from rules_torch.launcher import ascii_paths, bazel, bzlmod, disk_cache, invoke, recovery, sandbox
from rules_torch.pins import fetch, lock
from support import ROOT


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A disk cache of four files of 1,000 bytes, of which 0 is the oldest."""
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path))
    folder = disk_cache.path() / "cas" / "ab"
    folder.mkdir(parents=True)
    for age in range(4):
        (folder / str(age)).write_bytes(bytes(1000))
        os.utime(folder / str(age), (age, age))
    return folder


def test_trim_drops_the_least_recently_used(cache, monkeypatch):
    monkeypatch.setenv("RULES_TORCH_CACHE_GB", "2.5e-6")
    (cache / "0").touch()
    disk_cache.trim_if_due()
    assert sorted(os.listdir(cache)) == ["0", "3"]


def test_trim_is_rare_unless_the_limit_changes(cache, monkeypatch):
    monkeypatch.setenv("RULES_TORCH_CACHE_GB", "4.5e-6")
    disk_cache.trim_if_due()
    (cache / "4").write_bytes(bytes(1000))
    disk_cache.trim_if_due()
    assert len(os.listdir(cache)) == 5
    os.utime(disk_cache.path().with_suffix(".trimmed"), (0, 0))
    disk_cache.trim_if_due()
    assert len(os.listdir(cache)) == 4
    monkeypatch.setenv("RULES_TORCH_CACHE_GB", "1.5e-6")
    disk_cache.trim_if_due()
    assert os.listdir(cache) == ["4"]


@pytest.mark.parametrize("setting", ["30G", "0", "-1", "nan", "inf"])
def test_bad_cache_limit(monkeypatch, setting):
    monkeypatch.setenv("RULES_TORCH_CACHE_GB", setting)
    with pytest.raises(Error, match=f"RULES_TORCH_CACHE_GB is '{setting}'"):
        disk_cache.limit()


def test_install_base_is_dated_ahead_again(tmp_path):
    base = tmp_path / "share/bazel/install/hash"
    (base / "tools").mkdir(parents=True)
    files = [base / "A-server.jar", base / "tools/BUILD"]
    for file in files:
        file.touch()
    assert bazel.install_base(tmp_path) == base
    assert all(file.stat().st_mtime > time.time() + 9 * 366 * 86400 for file in files)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("build --config=bzlmod //a", True),
        ("build --config bzlmod", True),
        ("run //a -- --config=bzlmod", False),
        ("build bzlmod", False),
    ],
)
def test_bzlmod_is_seen_on_the_command_line(line, expected):
    assert bzlmod.is_requested(line.split()) is expected


@pytest.mark.parametrize(("status", "runs"), [(0, 1), (1, 1), (39, 2)])
def test_only_a_lost_input_is_built_again(tmp_path, status, runs):
    script = f'echo "$@" >>{tmp_path}/runs; exit {status}'
    command = ["/bin/sh", "-c", script, "sh", "build", "--", "-//a"]
    assert recovery.run(command, tmp_path / "events") == status
    lines = ["build -- -//a", "build --remote_download_outputs=all -- -//a"]
    assert (tmp_path / "runs").read_text().splitlines() == lines[:runs]
    assert recovery.applies(["--batch", "build"])
    assert not recovery.applies(["query", "build"])


def test_signal_to_the_wrapper_reaches_bazel(tmp_path):
    code = "import sys, rules_torch.launcher.recovery as r\n"
    code += f"sys.exit(r.run(sys.argv[1:], r.Path('{tmp_path}/events')))"
    line = [sys.executable, "-c", code, "/bin/sh", "-c", "echo; exec sleep 600"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM


def test_every_kind_of_workspace_has_a_config_for_its_own_cuda(tmp_path, monkeypatch):
    init.write(tmp_path)
    (tmp_path / "third_party/locks/cu999-toolkit.json").touch()
    line = "common:cu999 --@rules_torch//bazel/flags:cuda=cu999\n"
    assert line in bzlmod.rc_file(False, tmp_path).read_text()
    subprocess.run([ROOT / "tools/command", "bazelrc"], cwd=tmp_path, check=True)
    assert line in (tmp_path / "rules_torch.bazelrc").read_text()
    monkeypatch.chdir(tmp_path)
    assert "--config=cu999" in completion.candidates(["bazel", "build", "--config=cu9"], ["bazel"])


def test_bazelversion_is_the_locked_one():
    assert (ROOT / ".bazelversion").read_text().strip() == lock.named("bazel").version


def test_command_runs_from_any_folder_whatever_the_environment(tmp_path):
    (tmp_path / "argparse.py").write_text("raise SystemExit('imported from the working folder')")
    line = [ROOT / "tools/command", "report", "missing.log"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert f"cannot read the execution log {tmp_path}/missing.log" in result.stderr


def test_unknown_command_lists_the_known(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["command", "clutser"])
    with pytest.raises(Error, match=r"no command 'clutser'.*cluster"):
        command.run()


@pytest.mark.parametrize(
    ("line", "steps"),
    [
        ("", list(checks.STEPS)),
        ("mypy --full ruff", ["mypy", "ruff"]),
        ("--fix", ["ruff", "buildifier"]),
        ("--full -- -k name", ["pytest"]),
    ],
)
def test_steps_are_selected(line, steps):
    assert checks.parse(line.split())[0] == steps


def test_failing_step_fails_the_run_but_not_the_later_steps(tmp_path, monkeypatch, capsys):
    steps = {"bad": lambda _: [["false"], ["true"]], "good": lambda _: [["touch", "ran"]]}
    monkeypatch.setattr(checks, "STEPS", steps)
    assert checks.run(*checks.parse([]), tmp_path) == 1
    assert (tmp_path / "ran").exists()
    assert "bad         FAILED" in capsys.readouterr().out
    assert checks.run(*checks.parse(["good"]), tmp_path) == 0


def test_rules_a_store_and_sources_in_tmp_are_mounted_for_builds_alone(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        for name in ("a", "b", "c", "rules", "trees"):
            os.mkdir(f"{top}/{name}")
        monkeypatch.setattr(sandbox, "ROOT", Path(top, "rules"))
        monkeypatch.setenv("RULES_TORCH_HOME", top)
        environ = {"RULES_TORCH_SOURCE_A": f"{top}/a", "RULES_TORCH_SOURCE_C": "/usr"}
        flags = ["--repo_env", f"RULES_TORCH_SOURCE_B={top}/b", f"--override_module=c={top}/c"]
        mounts = [f"--sandbox_add_mount_pair={top}/{name}" for name in sorted(os.listdir(top))]
        arguments = sandbox.with_mounts(["--batch", "run", *flags], environ)
        assert arguments == ["--batch", "run", *mounts, *flags]
        assert sandbox.with_mounts(["query", "test"], environ) == ["query", "test"]


def test_a_program_that_ends_like_a_lost_input_is_not_run_twice(tmp_path):
    program = f"open('{tmp_path}/runs', 'a').write('1'); raise SystemExit(39)"
    command = ["/bin/sh", "-c", 'exec "$0" -c "$1"', sys.executable, program]
    assert recovery.run(command, tmp_path / "events") == 39
    assert (tmp_path / "runs").read_text() == "1"


def test_a_damaged_bazel_says_what_to_remove(tmp_path, monkeypatch):
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path))
    tree = fetch.tree_path(lock.named("bazel"))
    tree.mkdir(parents=True)
    with pytest.raises(Error, match=f"damaged: bin/bazel-real is missing.*rm -r -f {tree}"):
        bazel.main()
    with pytest.raises(Error, match=r"no A-server\.jar"):
        bazel.install_base(tree)


def test_paths_outside_ascii_say_what_to_set(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("RULES_TORCH_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "josé"))
    with pytest.raises(Error, match="Set RULES_TORCH_HOME"):
        ascii_paths.check_paths(tmp_path)
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path))
    ascii_paths.check_paths(tmp_path)
    assert ascii_paths.output_root(["build"]) == [f"--output_user_root={tmp_path}/bazel"]
    (tmp_path / "ü").mkdir()
    (tmp_path / "ü" / "WORKSPACE").touch()
    with pytest.raises(Error, match="Move the workspace"):
        ascii_paths.check_paths(tmp_path / "ü")


def test_bazel_is_started_by_the_python_that_started_us(monkeypatch):
    monkeypatch.setenv("RULES_TORCH_HOST_PYTHON", "/opt/python3.9")
    assert invoke.command("info") == ["/opt/python3.9", f"{ROOT}/tools/bazel", "info"]
