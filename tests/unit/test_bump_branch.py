"""Branches and pull requests, against a bare remote. tests/e2e/test_bump.py has the real builds."""

import json
import sys

import pytest

from rules_torch.commands.bump import branch, pull_request, rebuild, trial
from rules_torch.commands.bump.changes import Change, Pin
from rules_torch.commands.bump.library_interfaces import Linkage, Wheel
from rules_torch.errors import Error

FAKE_GH = """\
import json, pathlib, sys
path = pathlib.Path(__file__).with_suffix(".json")
pulls = json.loads(path.read_text())
options = dict(word[2:].split("=", 1) for word in sys.argv[3:] if word.startswith("--"))
if sys.argv[2] == "list":
    print(json.dumps([pull for pull in pulls if pull["head"] == options["head"]]))
elif sys.argv[2] == "create":
    pulls.append(dict(options, number=len(pulls) + 1, state="OPEN", isCrossRepository=False))
else:
    pulls[int(sys.argv[3]) - 1].update(options)
path.write_text(json.dumps(pulls))
"""

NOTHING = Linkage(frozenset(), frozenset(), {})


def wheel(requirement="a==1", glibc="2.17", sound=True):
    linkage = Linkage(frozenset(), frozenset([f"lib{requirement[-1]}.so"]), {"GLIBC": glibc})
    return Wheel(1, requirement, frozenset([requirement]), linkage, sound, "the audit's table")


@pytest.fixture
def trials(world, monkeypatch):
    """The plan of each trial. Only Bazel is left out."""
    plans = []

    def run(plan, builder, switch, is_new):
        plans.append(plan)
        return trial.Trial(plan, wheel(), wheel("a==2", sound="--unsound" not in plan.flags))

    monkeypatch.setattr(trial, "run", run)
    world.commit()
    return plans


@pytest.fixture
def pulls(world, trials, tmp_path, monkeypatch):
    world.git("init", "--quiet", "--bare", str(tmp_path / "remote"))
    world.git("remote", "add", "origin", str(tmp_path / "remote"))
    world.git("push", "--quiet", "origin", "main")
    (tmp_path / "gh").write_text(f"#!{sys.executable}\n{FAKE_GH}")
    (tmp_path / "gh").chmod(0o755)
    (tmp_path / "gh.json").write_text("[]")
    monkeypatch.setenv("RULES_TORCH_GH", str(tmp_path / "gh"))
    return tmp_path / "gh.json"


def test_a_branch_leaves_the_checkout_alone(world, trials):
    (world.workspace / "notes").write_text("staged")
    world.git("add", "notes")
    said = world.bump("cu121-cudnn==9.10.0", "--branch")
    assert world.git("status", "--porcelain", "--branch").splitlines() == ["## main", "A  notes"]
    shown = world.git("show", "--format=%s", "--name-only", "bump/cu121-cudnn").split("\n")
    assert shown == [
        "Bump cu121-cudnn to 9.10.0",
        "",
        "third_party/locks/cu121-cudnn.json",
        "third_party/manifest.toml",
    ]
    assert trials[0].flags == ["--cuda=cu121"]
    assert said == (world.workspace / ".git" / "bump" / "cu121-cudnn.md").read_text()
    assert "removed `a==1`<br>added `a==2`" in said


def test_a_failing_canary_fails_the_command_and_says_why(world, trials):
    assert "the audit's table" in world.bump("cudnn", "--branch", "--flag=--unsound", status=1)


def test_an_interrupt_leaves_no_branch(world, trials, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(trial, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        world.bump("cudnn", "--branch")
    assert world.git("branch", "--format=%(refname)") == "refs/heads/main"
    assert world.git("status", "--porcelain") == ""


def test_work_that_would_be_lost_stops_a_branch(world, trials):
    world.git("switch", "--quiet", "--create", "bump/cudnn")
    world.git("commit", "--quiet", "--allow-empty", "--message=Mine")
    world.git("switch", "--quiet", "main")
    with pytest.raises(Error, match="commits that bump did not make"):
        world.bump("cudnn", "--branch")
    world.append("# An edit.\n")
    with pytest.raises(Error, match="Commit them"):
        world.bump("cublas", "--branch")
    assert trials == []


def test_each_dependency_has_one_pull_request_which_is_updated(world, trials, pulls):
    world.bump("--propose", "cublas", "cudnn")
    assert world.bump("--propose", "cublas", "cudnn").count("is up to date") == 2
    world.publish_wheels({"nvidia-cudnn-cu12 9.10.2": []})
    world.bump("--propose", "cublas", "cudnn")
    assert [(p["head"], p["base"], p["title"]) for p in json.loads(pulls.read_text())] == [
        ("bump/cu121-cublas", "main", "Bump cu121-cublas to 12.1.4"),
        ("bump/cu121-cudnn", "main", "Bump cu121-cudnn to 9.10.2"),
    ]
    assert len(trials) == 3
    pushed = world.git("log", "--format=%s", "origin/main..origin/bump/cu121-cudnn")
    assert pushed == "Bump cu121-cudnn to 9.10.2"


def test_a_closed_pull_request_and_a_reviewers_commit_are_respected(world, trials, pulls):
    assert "cudnn: left for the next run" in world.bump("--propose", "cublas", "cudnn", "--limit=1")
    pulls.write_text(pulls.read_text().replace("OPEN", "CLOSED"))
    mine = world.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Mine")
    world.git("push", "--quiet", "origin", f"{mine}:refs/heads/bump/cu121-cudnn")
    said = world.bump("--propose", "cublas", "cudnn")
    assert "was closed" in said and "left alone" in said
    assert world.git("ls-remote", "origin", "bump/cu121-cudnn").startswith(mine)
    assert len(trials) == 1


def test_a_registrys_text_stays_text():
    hostile = "MIT` | @everyone\n# [x](y) <img src=x> ``\\|\x1b[2J"
    change = Change("b", "p", Pin("1", 1, "MIT", "a"), Pin("2", 1, hostile, "b"))
    result = trial.Trial(trial.Plan("//:c", "", []), wheel(), wheel("a==2", "2.28"), [], "```\n# x")
    page = pull_request.render("Bump b", [change], (NOTHING, NOTHING), result, [])
    assert "`MIT` → ``` MIT` \\| @everyone # [x](y) <img src=x> ``/\\| [2J ``` |\n" in page
    assert "````text\n```\n# x\n````" in page
    assert "| GLIBC ceiling | `2.17` → `2.28` |" in page
    assert "A licence changes" in page


def test_the_users_cuda_wins():
    assert branch.default_flags(["cu121-nccl"], ["--config=cu126"]) == []
    assert branch.default_flags(["python-3.10"], []) == ["--python=3.10"]


def graph(headers=("lib.h",), link_key=""):
    steps = {
        "a.ii": ("Preprocess", ["a.c", *headers]),
        "a.o": ("Compile", ["a.ii"]),
        "b.o": ("Compile", ["b.ii"]),
        "a.so": ("Link" + link_key, ["a.o", "b.o"]),
    }
    producers = {
        out: rebuild.Action(key, "//:a", key, (out,), rebuild.Inputs(tuple(inputs)), True)
        for out, (key, inputs) in steps.items()
    }
    return rebuild.Graph(producers, frozenset())


@pytest.mark.parametrize(
    ("new", "changed", "differs", "expected"),
    [
        (graph(), [], True, []),
        (graph(), ["lib.h"], False, ["a.ii"]),
        (graph(), ["lib.h"], True, ["a.ii", "a.o", "a.so"]),
        (graph(headers=()), [], False, ["a.ii"]),
        (graph(link_key="-z"), [], True, ["a.so"]),
    ],
)
def test_what_runs_again(new, changed, differs, expected):
    found = rebuild.reruns(graph(), new, changed, lambda _: differs)
    assert sorted(action.outputs[0] for action in found) == expected
