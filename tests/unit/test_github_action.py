"""The action's steps, run as a runner would run them, with a folder for GitHub's cache."""

import json
import os
import re
import subprocess

import pytest
import yaml

from dev import action
from rules_torch.pins.fetch import files
from support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def step(tmp_path):
    def run(name, jobs=1, runner="self-hosted", **inputs):
        """Return the step's outputs."""
        values = {f"inputs.{key}": each.get("default") for key, each in ACTION["inputs"].items()}
        values |= {f"inputs.{key.replace('_', '-')}": value for key, value in inputs.items()}
        values["strategy.job-total || 1"] = str(jobs)
        variables = {
            key: re.sub(r"\$\{\{ (.*) }}", lambda match: values[match[1]], text)
            for key, text in STEPS[name]["env"].items()
        }
        variables |= {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(tmp_path / "outputs"),
            "PATH": os.environ["PATH"],
            "RULES_TORCH_HOME": str(tmp_path),
            "RUNNER_ENVIRONMENT": runner,
        }
        (tmp_path / "outputs").write_text("")
        subprocess.run(["bash", "-e", "-c", STEPS[name]["run"]], env=variables, check=True)
        return dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())

    return run


def test_two_runs_of_a_matrix_fit_in_a_repositorys_cache():
    for jobs in (1, 3, 40):
        assert 0 < 2 * jobs * action.share(ACTION["inputs"]["cache-gb"]["default"], jobs) < 10e9


def test_a_job_saves_its_share_under_the_name_of_its_content(step, tmp_path):
    assert step("finish") == {"content": ""}
    for age, part in enumerate(["ac", "calls", "cas", "calls"]):
        (file := tmp_path / "disk-cache" / part / str(age)).parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_bytes(bytes(1000))
        os.utime(file, (age, age))
    whole = step("finish")
    assert step("finish") == whole
    assert step("finish", jobs=2, cache_gb="5e-6") != whole
    assert files.size(tmp_path / "disk-cache") == 2000
    assert "steps.finish.outputs.content" in STEPS["save"]["with"]["key"]


def test_only_a_hosted_runners_disk_cache_is_made_smaller(step, tmp_path):
    expected = {"path": f"{tmp_path}/disk-cache", "limit": "", "cached": "true"}
    assert step("prepare") == expected
    assert step("prepare", cache_gb="0") == expected | {"cached": ""}
    assert step("prepare", runner="github-hosted", free_disk="false") == expected | {"limit": "5"}


@pytest.mark.parametrize(
    ("runner", "free_disk", "removed"),
    [("github-hosted", True, True), ("github-hosted", False, False), ("self-hosted", True, False)],
)
def test_room_is_made_only_on_a_hosted_runner(tmp_path, monkeypatch, runner, free_disk, removed):
    (tmp_path / "toolkit").mkdir()
    (tmp_path / "sudo").write_text('#!/bin/sh\nexec "$@"')
    (tmp_path / "sudo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("RUNNER_ENVIRONMENT", runner)
    monkeypatch.setattr(action, "UNUSED_TOOLKITS", [f"{tmp_path}/toolkit"])
    action.prepare(1, free_disk)
    assert (tmp_path / "toolkit").exists() != removed


def test_a_bad_size_fails_before_the_build(step, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        step("prepare", cache_gb="4G")
    assert "cache-gb is '4G'" in capfd.readouterr().err


def test_the_action_passes_its_inputs_as_they_are_typed(tmp_path):
    step = STEPS["build"]
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/command").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    variables = dict.fromkeys(step["env"], "") | {
        "SOURCE": "a b",
        "TORCH": "2.9",
        "ARCHS": "8.0;9.0",
    }
    variables |= {"ARGUMENTS": "--env=A=$(b) c\n\n--dry-run", "GITHUB_ACTION_PATH": str(tmp_path)}
    said = subprocess.check_output(["bash", "-e", "-c", step["run"]], env=os.environ | variables)
    expected = "wheel|a b|--torch=2.9|--python=|--archs=8.0;9.0|--output=|--env=A=$(b) c|--dry-run"
    assert json.loads(said) == expected.split("|")
