"""GitHub's workflows cannot run here, so check their syntax, their rights and what they call."""

import dataclasses
import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from dev.reference import support
from rules_torch import cli as command
from rules_torch.commands.cluster.ticket import Ticket
from rules_torch.commands.release import plan
from rules_torch.launcher import version
from rules_torch.pins import fetch, lock, variants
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
    assert {"repro"} <= set(re.findall(r"tools/command (\w+)", text)) <= set(command.commands())


def test_releases_cover_what_pytorch_builds_with_and_nothing_else():
    known = variants.load()
    table = support.pytorch(known)
    job = yaml.safe_load(WORKFLOWS["release"].read_text())["jobs"]["packages"]
    assert job["strategy"]["matrix"]["config"] == table["cuda"]
    assert f"for python in {' '.join(table['python'])};" in WORKFLOWS["release"].read_text()
    builds = plan.read(ROOT / "release.toml", known).builds
    assert {word for build in builds for word in build if word.startswith("--")} == {
        *(f"--config={cuda}" for cuda in table["cuda"]),
        *(f"--python={python}" for python in table["python"]),
    }
    text = "".join(path.read_text() for path in WORKFLOWS.values())
    assert set(re.findall(r"--config=(cu\d+)", text)) <= set(table["cuda"])


def test_every_slow_test_is_in_a_nightly_group():
    jobs = yaml.safe_load(WORKFLOWS["nightly"].read_text())["jobs"]
    groups = [jobs[name]["strategy"]["matrix"]["files"] for name in ("slow-tests", "pytorch-tests")]
    listed = [ROOT / name for files in groups for group in files for name in group.split()]
    slow = [p for p in ROOT.glob("tests/**/test_*.py") if re.search(r"mark\.full", p.read_text())]
    assert [path for path in slow if not any(map(path.is_relative_to, listed))] == []
    assert all(path.exists() for path in listed)


def test_a_tag_gives_the_archive_and_the_metadata_that_the_registry_needs(tmp_path):
    (job,) = yaml.safe_load(WORKFLOWS["registry"].read_text())["jobs"].values()
    (script,) = (step["run"] for step in job["steps"] if step.get("id") == "archive")
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        subprocess.run([*git, *arguments], cwd=tmp_path, check=True)
    github = {"REPOSITORY": "a/b", "ACTOR": "c", "ACTOR_ID": "7", "OUTPUT": "outputs"}
    variables = os.environ | {f"GITHUB_{name}": value for name, value in github.items()}
    for tag, status in {"v0.0.0": 1, f"v{version()}": 0}.items():
        tagged = variables | {"GITHUB_REF_NAME": tag}
        assert subprocess.call(["bash", "-e", "-c", script], cwd=tmp_path, env=tagged) == status
    url = json.loads((ROOT / ".bcr/source.template.json").read_text())["url"]
    assert (tmp_path / os.path.basename(url).format(VERSION=version())).is_file()
    metadata = json.loads((tmp_path / "outputs").read_text().partition("metadata=")[2])
    assert (metadata["homepage"], metadata["repository"]) == (
        "https://github.com/a/b",
        ["github:a/b"],
    )
    assert metadata["maintainers"] == [{"name": "c", "github": "c", "github_user_id": 7}]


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
