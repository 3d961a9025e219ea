"""GitHub's workflows cannot run here, so check their syntax, their rights and what they call."""

import dataclasses
import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from rules_torch import cli as command
from rules_torch.commands.cluster.ticket import Ticket
from rules_torch.pins import fetch, lock
from support import ROOT

WORKFLOWS = {path.stem: path for path in sorted((ROOT / ".github/workflows").glob("*.yml"))}


def test_actionlint_passes():
    actionlint = fetch.tree(lock.named("actionlint")) / "bin/actionlint"
    result = subprocess.run([actionlint, *WORKFLOWS.values()], cwd=ROOT, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


def test_only_main_and_releases_hold_the_write_ticket():
    secrets = {
        name: re.findall(r"secrets\.(\w+)", path.read_text()) for name, path in WORKFLOWS.items()
    }
    assert {name: found for name, found in secrets.items() if "TICKET" in str(found)} == {
        "main": ["WRITE_TICKET"],
        "pull-request": ["READ_TICKET"],
        "release": ["WRITE_TICKET"],
    }


def test_called_commands_exist():
    text = "".join(path.read_text() for path in WORKFLOWS.values())
    assert {"repro"} <= set(re.findall(r"tools/command (\w+)", text)) <= set(command.names())


def test_release_covers_every_locked_variant():
    job = yaml.safe_load(WORKFLOWS["release"].read_text())["jobs"]["packages"]
    toolkits = sorted(path.name.split("-")[0] for path in lock.LOCKS.glob("cu*-toolkit.json"))
    assert job["strategy"]["matrix"]["config"] == ["cpu", *toolkits]
    pythons = sorted(
        path.stem.removeprefix("python-") for path in lock.LOCKS.glob("python-3.??.json")
    )
    assert f"for python in {' '.join(pythons)};" in WORKFLOWS["release"].read_text()


@pytest.mark.parametrize("has_ticket", [True, False])
def test_connect_writes_the_users_rc(tmp_path, has_ticket):
    (tmp_path / ".ci").mkdir()
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    script = shutil.copy(ROOT / ".ci/connect", tmp_path / ".ci")
    ticket = json.dumps(dataclasses.asdict(Ticket("write", "127.0.0.1", 1, "PEM", "token")))
    subprocess.run([script, "ci"], env=os.environ | {"TICKET": ticket * has_ticket}, check=True)
    assert (tmp_path / "user.bazelrc").exists() == has_ticket
    if has_ticket:
        imported, config = (tmp_path / "user.bazelrc").read_text().splitlines()
        assert config == "common --config=ci"
        folder = os.path.dirname(imported.split("'")[1])
        with open(f"{folder}/bazelrc") as rc:
            assert "--remote_cache=grpcs://127.0.0.1:1\n" in rc.read()
        shutil.rmtree(folder)
