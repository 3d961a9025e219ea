"""Moves, with the real solvers against local registries."""

import os
import shutil
import signal

import pytest

from rules_torch.commands.bump import kernel_reuse
from rules_torch.errors import Error
from rules_torch.pins import lock
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.resolve import state

NEWER = {"forced 2": [], "bystander 2": []}


def changed(world, before):
    after = world.files()
    return {name for name in before | after if before.get(name) != after.get(name)}


def test_a_bump_moves_only_what_it_forces_and_going_back_restores_every_byte(world):
    world.commit()
    before = world.files()
    world.publish_conda(NEWER)
    assert "tool 1.0 -> 1.10" in world.bump("tool")
    assert world.locked("tool") == {"tool": "1.10", "forced": "2", "bystander": "1"}
    assert changed(world, before) == {"manifest.toml", "tool.json"}
    assert world.files()["manifest.toml"] == before["manifest.toml"].replace(b'"1.0"', b'"1.10"')
    world.bump("--check")
    world.commit()
    world.bump(" Tool == 1.0 ")
    assert world.files() == before


def test_a_package_inside_a_bundle_moves_alone(world):
    world.publish_conda(NEWER)
    world.bump("bystander")
    assert world.locked("tool") == {"tool": "1.0", "forced": "1", "bystander": "2"}


def test_the_newest_is_the_newest_that_agrees(world):
    world.bump("cudnn")
    assert world.locked("cu121-cudnn") == {"nvidia-cudnn-cu12": "9.10.0"}
    assert world.bump("cudnn") == "No change.\n"


def test_two_that_need_each_other_move_together(world):
    world.bump("cu121-cudnn==9.2.0", "cu121-cublas==12.1.4")
    assert world.locked("cu121-cudnn") == {"nvidia-cudnn-cu12": "9.2.0"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cudn", r"Did you mean cudnn"),
        ("tool==1.5", "no version 1.5 in the registry. The nearest are 1.0, 1.9, 1.10"),
        ("tool>=1", "Write NAME, or NAME==VERSION"),
        ("tool==$(id)", "Write NAME, or NAME==VERSION"),
        ("tool==1.9", "cannot be had"),
        ("cudnn==9.3", "no version 9.3"),
        ("cudnn==9.2.0", "requires nvidia-cublas-cu12>=12.1.4, and cu121-cublas is 12.1.3"),
        ("cudnn==9.11.0", "needs a GPU of 7.5 or later"),
        ("cublas==12.4.5", "outside the series 12.1 that CUDA 12.1 takes"),
        ("gcc-11==13.1.0", "takes GCC up to 12, and gcc-11 is 13.1.0"),
        ("libgomp==10.3.0", "older than gcc-11"),
        ("libgomp==16.1.0", "needs a glibc above 2.17"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(world, name, message):
    before = world.files()
    with pytest.raises(Error, match=message):
        world.bump(name)
    assert world.files() == before


def test_holds_and_bans_stop_a_move_and_show_in_the_list(world):
    world.publish_conda(NEWER)
    world.append('[hold]\nforced = "2 leaks"\ncu121-cublas = "slow"\n')
    world.append('[ban]\n"*-cudnn==9.10.*" = "hangs"\n')
    for name, message in [
        ("cublas", "is held: slow"),
        ("cudnn==9.10.0", "is banned: hangs"),
        ("tool", "holds and bans"),
    ]:
        with pytest.raises(Error, match=message):
            world.bump(name)
    rows = {
        line.split()[0]: " ".join(line.split()[1:]) for line in world.bump("--list").splitlines()
    }
    assert rows["cu121-cublas"] == "12.1.3 12.1.3 12.1.4 held: slow"
    assert rows["cu121-cudnn"].startswith(
        "9.1.0 9.2.0 9.11.0 9.10.0 is banned: hangs; 9.11.0 needs"
    )
    assert "sysroot-2.17" not in rows


def test_sync_moves_away_from_a_banned_package(world):
    world.publish_conda(NEWER)
    world.append('[ban]\n"bystander==1" = "crashes"\n')
    assert "banned: crashes" in world.bump("--check", status=1)
    world.bump("--sync")
    assert world.locked("tool") == {"tool": "1.0", "forced": "1", "bystander": "2"}


def test_check_is_offline_and_sync_repairs_what_it_finds(world, tmp_path):
    good, folder = world.files(), world.manifest.parent / "locks"
    (folder / "stray.json").write_text("{}")
    (folder / "libgomp.json").write_text("<<<<<<<")
    (folder / "gcc-11.json").unlink()
    (folder / "tool.json").write_bytes(good["tool.json"].replace(b'n": "1",', b'n": "3",'))
    world.edit("9.1.0", "9.10.0")
    world.served.rename(tmp_path / "away")
    found = world.bump("--check", status=1).splitlines()[:-1]
    assert {line.split(":")[0] for line in found} == {
        "stray",
        "libgomp",
        "gcc-11",
        "tool",
        "cu121-cudnn",
    }
    (tmp_path / "away").rename(world.served)
    world.bump("--sync")
    assert changed(world, good) == {"manifest.toml", "cu121-cudnn.json"}


@pytest.mark.parametrize("name", ["tool", "cudnn"])
def test_an_unreachable_registry_changes_nothing(world, name):
    before = world.files()
    world.close()
    shutil.rmtree(world.served)
    with pytest.raises(Error, match="Check the network"):
        world.bump(name)
    assert world.files() == before


def test_a_dead_index_fails_the_list_but_leaves_the_rest_in_it(world):
    world.close()
    assert "tool" in world.bump("--list", status=1)


def test_a_failed_write_is_undone(world, monkeypatch):
    before, replace = world.files(), os.replace

    def fail_on_the_manifest(source, path):
        if path == world.manifest:
            raise OSError(28, "No space left on device")
        replace(source, path)

    monkeypatch.setattr(os, "replace", fail_on_the_manifest)
    with pytest.raises(Error, match=r"No space left on device. No file was changed"):
        world.bump("cudnn")
    assert world.files() == before


def test_an_interrupt_never_splits_a_write(tmp_path, monkeypatch):
    replace = os.replace

    def interrupted(source, path):
        signal.raise_signal(signal.SIGINT)
        replace(source, path)

    monkeypatch.setattr(os, "replace", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            state.write({tmp_path / "a": b"1", tmp_path / "b": b"2"})
    finally:
        signal.signal(signal.SIGINT, previous)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_a_set_keeps_its_other_pins(world):
    world.publish_wheels({"app 1": ["needed", "idle"], "needed 1": [], "idle 1": []})
    world.append('[requirements]\npypi-set = ["App"]\n')
    world.bump("--sync")
    world.publish_wheels({"app 2": ["needed>=2", "idle"], "needed 2": [], "idle 2": []})
    world.bump("app")
    assert world.locked("pypi-set") == {"app": "2", "needed": "2", "idle": "1"}


def test_add_cuda_takes_nvidias_pins_and_its_neighbours_cudnn(world, monkeypatch):
    monkeypatch.setattr(kernel_reuse, "failures", lambda *_: [])
    rc = world.workspace / "bazel" / "rules_torch.bazelrc"
    rc.parent.mkdir()
    rc.write_text("common:cu121 --@rules_torch//bazel/flags:cuda=cu121\n")
    world.bump("--add-cuda", "12.4")
    assert world.locked("cu124-toolkit") == {"nvcc": "12.4.131"}
    assert world.locked("cu124-cublas") == {"nvidia-cublas-cu12": "12.4.5"}
    assert world.locked("cu124-cudnn") == {"nvidia-cudnn-cu12": "9.1.0"}
    assert "common:cu124 " in rc.read_text()
    world.bump("--check")
    with pytest.raises(Error, match=r"no version 12.10 .* 12.1, 12.4"):
        world.bump("--add-cuda", "12.10")


@pytest.mark.parametrize("failures", [[], ["for 8.0: other PTX"]])
def test_add_cuda_records_whether_kernels_may_be_reused(world, monkeypatch, failures):
    monkeypatch.setattr(kernel_reuse, "failures", lambda *_: failures)
    world.bump("--add-cuda", "12.4")
    assert reuses_kernels(world.workspace, "cu124") == (not failures)
    assert not reuses_kernels(world.workspace, "cu121")
    world.bump("--check")


@pytest.mark.parametrize("elsewhere", [False, True])
def test_kernel_reuse_holds_for_the_tested_toolkit_only(world, tmp_path, monkeypatch, elsewhere):
    folder = tmp_path / "theirs" if elsewhere else world.workspace
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(folder))
    monkeypatch.setattr(kernel_reuse, "failures", lambda *_: [])
    world.bump("--test-kernel-reuse", "12.1")
    assert reuses_kernels(folder, "cu121")
    world.publish_conda({"nvcc 12.1.200": []})
    world.bump("cu121-toolkit==12.1.200")
    assert not reuses_kernels(folder, "cu121")
    world.bump("--test-kernel-reuse", "cu121")
    assert reuses_kernels(folder, "cu121")
    monkeypatch.setattr(kernel_reuse, "failures", lambda *_: ["for 8.0: other PTX"])
    world.bump("--test-kernel-reuse", "cu121")
    assert not reuses_kernels(folder, "cu121")
    world.bump("--check")


def reuses_kernels(workspace, config):
    toolkit = lock.read(workspace / "third_party" / "locks" / f"{config}-toolkit.json")
    return toolkit.facts.get("kernel_reuse", False)


def test_another_workspace_keeps_only_what_differs(world, tmp_path, monkeypatch):
    before, theirs = world.files(), tmp_path / "theirs" / "third_party"
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(theirs.parent))
    world.bump("cudnn==9.10.0")
    assert (theirs / "manifest.toml").read_text().strip() == '[cuda.cu121]\ncudnn = "9.10.0"'
    assert [path.name for path in (theirs / "locks").iterdir()] == ["cu121-cudnn.json"]
    world.bump("--check")
    world.bump("cudnn==9.1.0")
    assert list((theirs / "locks").iterdir()) == []
    assert world.files() == before


def test_vendor_copies_each_file_and_replaces_a_damaged_one(world, tmp_path):
    folder = tmp_path / "mirror"
    assert world.bump("--vendor", folder, "--config=cpu").startswith("6 files")
    (copy,) = folder.glob("*/tool-1.0-0.conda")
    copy.write_text("damaged")
    world.bump("--vendor", folder, "tool")
    assert all(file_hash(path) == path.parent.name for path in folder.glob("*/*"))
