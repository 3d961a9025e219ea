"""No failure leaves a damaged store, and the next run succeeds."""

import os
import random
import resource
import signal
import subprocess
import sys

import pytest

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import prepare
from support import ROOT, archives

FILES = {"noise": random.Random(0).randbytes(20_000).hex(), "zeros": "0" * 200_000}
PACKAGE = archives.deb(FILES)


@pytest.fixture
def lock_file(write_lock, publish):
    return write_lock("debian", packages=[publish("demo.deb", PACKAGE)])


def start(lock_file, *options, **kwargs):
    command = [sys.executable, *options, ROOT / "tools/rules_torch/pins/fetch/__main__.py", "tree"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, lock_file], cwd="/", **pipes, **kwargs)


def assert_recovers(lock_file, home):
    assert not list(home.glob("trees/*"))
    assert all(file.read_bytes() == PACKAGE for file in home.glob("downloads/*/*"))
    assert archives.listing(fetch.tree(lock.read(lock_file))) == FILES
    assert not list(home.glob("tmp/*"))


def test_wrong_hash_names_both_hashes(lock_file, server, home):
    wrong = server.files["pool/demo.deb"] = PACKAGE[::-1]
    hashes = f"{archives.pin(wrong)['sha256']}.*{archives.pin(PACKAGE)['sha256']}"
    with pytest.raises(Error, match=hashes):
        fetch.tree(lock.read(lock_file))
    server.files["pool/demo.deb"] = PACKAGE
    assert_recovers(lock_file, home)


def test_file_larger_than_locked_is_not_read_to_its_end(lock_file, server):
    server.files["pool/demo.deb"] = PACKAGE * 3
    with pytest.raises(Error, match=f"larger than the {len(PACKAGE)} bytes"):
        fetch.tree(lock.read(lock_file))


@pytest.mark.parametrize("fault", ["cut", "drop", 503])
def test_passing_fault_is_retried(lock_file, server, fault):
    server.faults = [fault]
    assert archives.listing(fetch.tree(lock.read(lock_file))) == FILES
    assert len(server.requests) == 2


def test_download_that_is_always_cut(lock_file, server, home):
    server.faults = ["cut"] * 5
    with pytest.raises(Error, match=f"cut after {len(PACKAGE) // 2} of {len(PACKAGE)} bytes"):
        fetch.tree(lock.read(lock_file))
    assert_recovers(lock_file, home)


def test_killed_in_mid_download(lock_file, server, home):
    server.faults = ["stall"]
    process = start(lock_file)
    assert server.stalled.wait(60)
    process.kill()
    process.communicate()
    assert list(home.glob("tmp/*"))
    assert_recovers(lock_file, home)


def test_interrupted_in_mid_download(lock_file, server, home):
    server.faults = ["stall"]
    process = start(lock_file, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert server.stalled.wait(60)
    process.send_signal(signal.SIGINT)
    server.resume.set()
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert_recovers(lock_file, home)


@pytest.mark.parametrize("room", [1_000, 100_000], ids=["downloading", "unpacking"])
def test_no_room(lock_file, home, room):
    limit = (resource.RLIMIT_FSIZE, (room, room))
    process = start(lock_file, "-B", preexec_fn=lambda: resource.setrlimit(*limit))
    messages = process.communicate()[1]
    assert process.returncode == 1
    assert f"error: cannot write to the store {home}" in messages
    assert "Free some space" in messages
    assert not list(home.glob("tmp/*"))
    assert_recovers(lock_file, home)


def test_two_at_once_download_once(lock_file, server):
    server.faults = ["stall"]
    first = start(lock_file)
    assert server.stalled.wait(60)
    second = start(lock_file)
    assert "Waiting for another process" in second.stderr.readline()
    server.resume.set()
    assert first.communicate()[0] == second.communicate()[0] != ""
    assert (first.returncode, second.returncode) == (0, 0)
    assert server.requests == ["pool/demo.deb"]


def test_damaged_download_is_replaced(lock_file, home):
    damaged = home / "downloads" / archives.pin(PACKAGE)["sha256"] / "demo.deb"
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(PACKAGE[:100])
    assert archives.listing(fetch.tree(lock.read(lock_file))) == FILES
    assert damaged.read_bytes() == PACKAGE


def test_failing_prepare_step_leaves_no_tree(write_lock, publish, home, monkeypatch):
    def fail(tree):
        raise Error("no")

    monkeypatch.setitem(prepare.STEPS, "demo", prepare.Step(fail, 1))
    lock_file = write_lock("debian", packages=[publish("demo.deb", PACKAGE)], prepare="demo")
    with pytest.raises(Error, match=r"^no$"):
        fetch.tree(lock.read(lock_file))
    monkeypatch.setitem(prepare.STEPS, "demo", prepare.Step(lambda tree: None, 1))
    assert_recovers(lock_file, home)


def test_warm_call_loads_no_network_code(lock_file, server):
    tree = fetch.tree(lock.read(lock_file))
    output, imports = start(lock_file, "-X", "importtime").communicate()
    assert output == f"{tree}\n"
    assert "rules_torch.pins.lock" in imports
    assert not any(module in imports for module in ("rattler", "urllib.request", "tarfile"))
    assert len(server.requests) == 1


def test_modes_ignore_the_umask(write_lock, publish, monkeypatch):
    step = prepare.Step(lambda tree: (tree / "made").write_text(""), 1)
    monkeypatch.setitem(prepare.STEPS, "demo", step)
    package = publish("demo.deb", archives.deb({"bin/tool": "#!", "data": "x"}))
    before = os.umask(0o077)
    try:
        tree = fetch.tree(lock.read(write_lock("debian", packages=[package], prepare="demo")))
    finally:
        os.umask(before)
    modes = {n: (tree / n).stat().st_mode & 0o777 for n in (".", "bin", "bin/tool", "data", "made")}
    assert modes == {".": 0o755, "bin": 0o755, "bin/tool": 0o555, "data": 0o444, "made": 0o444}


def test_relative_store_is_refused(lock_file, monkeypatch):
    monkeypatch.setenv("RULES_TORCH_HOME", "store")
    with pytest.raises(Error, match="RULES_TORCH_HOME is 'store'"):
        fetch.tree(lock.read(lock_file))
