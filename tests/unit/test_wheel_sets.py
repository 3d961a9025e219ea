"""What `wheel` and `release` make of their sources and options, before anything is built."""

import json
import os
import subprocess

import pytest

from rules_torch.commands.release import folder, plan, served
from rules_torch.commands.wheel import __main__ as wheel_command
from rules_torch.commands.wheel import options, tasks
from rules_torch.errors import Error
from rules_torch.pins import variants
from rules_torch.pins.archs import torch_list
from rules_torch.pins.resolve import state
from rules_torch.projects import source
from rules_torch.sources.lock_file import Lock
from support import ROOT, packages
from support.projects import CPU, plain
from support.torches import publish

CHOICES = variants.load()


def test_a_dry_run_writes_no_lock(world, tmp_path, monkeypatch, capsys):
    publish(world.served / "simple", ("2.12.9",))
    monkeypatch.setattr(state, "OUR_MANIFEST", ROOT / "third_party/manifest.toml")
    monkeypatch.setattr(options, "lock_folder", lambda: tmp_path / "user/third_party/locks")
    line = [str(plain(tmp_path / "source")), "--torch=2.12.9", "--cuda=cpu", "--python=3.12"]
    assert wheel_command.main([*line, "--dry-run"]) == 0
    assert "torch 2.12.9, cpu" in capsys.readouterr().err
    assert not (tmp_path / "user").exists()
    options.chosen(options.parse(line))
    assert (tmp_path / "user/third_party/locks/torch-2.12.9.json").is_file()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("native", "8.6;9.0"), ("8.0,Native", "8.0;8.6;9.0"), ("native+PTX", "8.6+PTX;9.0+PTX")],
)
def test_native_is_this_machines_gpus(tmp_path, monkeypatch, typed, expected):
    parsed = options.parse([".", "--torch=2.13", "--python=3.12", f"--archs={typed}"])
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Error, match="finds no GPU: there is no nvidia-smi"):
        options.chosen(parsed)
    rows = "".join(f"echo 'A, B, {each}, 580.1'\n" for each in ("9.0", "8.6", "9.0"))
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{rows}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert torch_list(options.chosen(parsed)[0][0].archs) == expected


def test_markers_and_settings_of_a_requirements_file_go_to_their_own_project(tmp_path):
    plain(tmp_path / "a"), plain(tmp_path / "b")
    (tmp_path / "r.txt").write_text("./a ; python_version < '3.12'\n./b --config-settings x=1\n")
    parsed = options.parse(["-r", "r.txt", *CPU, "--python=3.11,3.12", "-C", "y=2"])
    made = tasks.plan([tasks.Order(parsed, tmp_path)], Lock(), tmp_path / "s", tmp_path, False)
    assert [(t.row.label, t.variant.python, t.request.settings) for t in made.tasks] == [
        ("a", "3.11", {"y": "2"}),
        ("b", "3.11", {"x": "1", "y": "2"}),
        ("b", "3.12", {"x": "1", "y": "2"}),
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("PKG-INFO", "Name: My.Ops\n", "my-ops"),
        ("pyproject.toml", '\ufeff[project]\nname = "my_ops"', "my-ops"),
        ("setup.py", "NAME = 'my_ops'\nif 1:\n  setuptools.setup(name=NAME)", "my-ops"),
        ("setup.py", "Extension(name='other')\nsetup(name=find())", ""),
        ("setup.py", "print 'old'", ""),
    ],
)
def test_a_name_is_read_without_running_anything(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert source.name_of(tmp_path) == expected


def read(folder, lines):
    (folder / "a.toml").write_text(f'[builds.a]\nsources = ["x"]\n{lines}\n')
    return plan.read(folder / "a.toml", CHOICES)


def test_a_table_is_a_command_line(tmp_path):
    lines = """
        torch = [2.10, "2.13"]
        Archs = [8.0, "9.0+PTX"]
        platform = "aarch64"
        with = "setuptools<70"
        env = { Max_Jobs = 4, EMPTY = "" }
        settings = { cmake.define.A = "b c", "--build-option" = ["--x", "--y"] }
        flags = ["--disk_cache=cache"]
    """
    line = ["x", "--torch=2.10,2.13", "--python=3.12", "--archs=8.0,9.0+PTX", "--platform=aarch64"]
    line += ["--with=setuptools<70", "--env=Max_Jobs=4", "--env=EMPTY=", "-Ccmake.define.A=b c"]
    line += ["-C--build-option=--x", "-C--build-option=--y", "--", f"--disk_cache={tmp_path}/cache"]
    assert [order.options for order in read(tmp_path, lines).orders] == [options.parse(line)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('archs = "native"', ":4: `native` differs between machines"),
        ('patches = ["gone.patch"]', ":4: there is no file .*gone.patch"),
        ('targets = ["//:a"]', "`targets` or `sources`"),
        ("env = { A = true }", "A must be the text that the build expects"),
        ('flags = ["--python=3.11"]', "would override `python`"),
        ('patch = "a"', "Did you mean patches"),
        ('[builds.b]\ntargets = "//:a"\narchs = "9.0"', ":6: `archs` goes with `sources`"),
        ('[builds.b]\nsources = "y"', ":4: b names no torch"),
        ('cuda = "12.2"', ":1: --cuda=12.2 is not pinned"),
    ],
)
def test_a_bad_table(tmp_path, line, message):
    with pytest.raises(Error, match=message):
        orders = read(tmp_path, f'torch = "2.13"\n{line}').orders
        tasks.plan(orders, Lock(), tmp_path, tmp_path, keep_going=True)


@pytest.mark.parametrize(
    "text",
    [
        "<<<<<<< HEAD",
        '{"format": 1, "sources": []}',
        json.dumps({"format": 1, "sources": {"a": {"builds": {"b": [{"file": "../a.whl"}]}}}}),
    ],
)
def test_a_damaged_lock_is_refused(tmp_path, text):
    (tmp_path / "a.lock").write_text(text)
    with pytest.raises(Error, match=r"a\.lock is damaged"):
        Lock(tmp_path / "a.lock")


def add(top, version, requires=()):
    folder.add(top / f"staged-{version}", packages.wheel(top, {}, requires, version))
    served.check(top / "dist")
    served.publish(top / f"staged-{version}", top / "dist", {})
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=top / "dist", check=True)


def test_a_served_folder_keeps_its_files_and_forgets_a_withdrawn_wheel(tmp_path):
    add(tmp_path, "1.0+old")
    (tmp_path / "dist/README").write_text("ours")
    before = {path: os.stat(path)[1::7] for path in tmp_path.glob("dist/wheels/*")}
    add(tmp_path, "1.0+new")
    assert {path: os.stat(path)[1::7] for path in before} == before
    assert (tmp_path / "dist/simple/demo/index.html").read_text().count("<a ") == 2
    with pytest.raises(Error, match="never changes"):
        add(tmp_path, "1.0+new", ["six"])

    (old,) = tmp_path.glob("dist/wheels/*old*.whl")
    old.write_bytes(b"damaged")
    with pytest.raises(Error, match="has changed since its release"):
        add(tmp_path, "2.0")
    old.unlink()
    add(tmp_path, "2.0")
    assert not any("old" in page.read_text() for page in tmp_path.glob("dist/**/*.html"))
    assert (tmp_path / "dist/README").read_text() == "ours"


def test_a_folder_that_is_no_release_is_left_alone(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(Error, match="already exists, and is no release"):
        served.check(tmp_path)
