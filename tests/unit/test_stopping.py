"""Every program ends cleanly on a signal, and when its reader goes away."""

import os
import signal
import subprocess
import sys

import pytest

from rules_torch.launcher import scratch
from support import ROOT
from support.waiting import is_alive, until

# Copies a secret, and waits for a grandchild that prints its own pid.
PROGRAM = """
import subprocess
from rules_torch import errors
from rules_torch.launcher import scratch

def main():
    with scratch.folder() as folder:
        (folder / "read-only").mkdir()
        (folder / "read-only/.env").write_text("secret")
        (folder / "read-only").chmod(0o500)
        subprocess.run(["sh", "-c", "sleep 600 & echo $!; wait"])

errors.run(main)
"""


def start(tmp_path, *prefix):
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    command = [*prefix, sys.executable, "-c", PROGRAM]
    process = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE)
    with process.stdout:
        return process, int(process.stdout.readline())


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_children_and_removes_the_scratch_folder(tmp_path, number):
    process, grandchild = start(tmp_path, "env", "--default-signal")
    (folder,) = tmp_path.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert not is_alive(grandchild)
    assert list(tmp_path.iterdir()) == []


def test_under_nohup_a_hangup_is_ignored(tmp_path):
    process, _ = start(tmp_path, "nohup")
    process.send_signal(signal.SIGHUP)
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM


def test_after_sigkill_the_folder_goes_at_once(tmp_path):
    process, grandchild = start(tmp_path)
    process.kill()
    process.wait()
    os.kill(grandchild, signal.SIGKILL)
    until(lambda: not any(tmp_path.iterdir()))


def test_the_next_command_removes_only_abandoned_folders(tmp_path):
    with scratch.folder(tmp_path) as live:
        abandoned = live.with_name(live.name + "x")
        for folder in (abandoned, tmp_path / "rules-torch-scratch-mine"):
            folder.mkdir()
            (folder / ".env").touch()
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        subprocess.run([ROOT / "tools/command", "completion", "bash"], env=variables, check=True)
        assert {path.name for path in tmp_path.iterdir()} == {live.name, "rules-torch-scratch-mine"}


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", ["store", "--help", "release --help", "wheel --help"])
def test_a_closed_pipe_is_no_error(tmp_path, line, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    variables = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    variables |= {"RULES_TORCH_HOME": str(tmp_path)} if line == "store" else {}
    command = [ROOT / "tools/command", *line.split()]
    result = subprocess.run(command, env=variables, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""
    assert result.returncode in (0, 128 + signal.SIGPIPE)


def test_another_broken_pipe_is_still_reported():
    code = "from rules_torch import errors\ndef main(): raise BrokenPipeError\nerrors.run(main)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 1
    assert "BrokenPipeError" in result.stderr
