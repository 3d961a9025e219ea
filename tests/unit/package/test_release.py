"""The release manifest and the release folder."""

import json
import subprocess

import pytest

from rules_torch.commands.release import __main__ as command
from rules_torch.commands.release import folder, plan
from rules_torch.commands.wheel import tasks
from rules_torch.errors import Error
from rules_torch.launcher import invoke
from rules_torch.pins import variants
from rules_torch.sources.lock_file import Lock
from support import ROOT
from support.packages import build, description, wheel

CHOICES = variants.load()


def read(tmp_path, text):
    (tmp_path / "release.toml").write_text(text)
    return plan.read(tmp_path / "release.toml", CHOICES)


def test_a_build_is_the_product_of_its_lists(tmp_path):
    text = (
        '\ufeffversion = "v2.6.0"\r\n[builds.a]\r\ntargets = "//:wheel"\r\n'
        'CUDA = ["cpu", "CU121"]\r\npython = [3.10, "3.13"]\r\nflags = ["--mkl=off"]\r\n'
    )
    result = read(tmp_path, text)
    assert result.version == "2.6.0"
    assert result.builds == tuple(
        ("//:wheel", f"--config={cuda}", f"--python={python}", "--mkl=off")
        for cuda in ("cpu", "cu121")
        for python in ("3.10", "3.13")
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('torch = "source"\ncuda = "torch"', ":4: torch source has no CUDA of its own"),
        ('cuda = ["cu122"]', ":3: cuda has the unknown value 'cu122'. Did you mean"),
        ("python = []", ":3: python is empty"),
        ('pyhton = ["3.12"]', "Did you mean python"),
        ('flags = ["--mkl=off --nccl=off"]', "is not one flag"),
        ('cuda = ["cu121"]\nflags = ["--config=cu124"]', "--config=cu124 would override `cuda`"),
        ('python = ["3.11"]\nflags = ["--python=3.12"]', "would override `python`"),
        pytest.param("#" * 1_000_000, "is over 1 MB", id="too large"),
    ],
)
def test_a_bad_manifest(tmp_path, line, message):
    with pytest.raises(Error, match=message):
        read(tmp_path, f'[builds.a]\ntargets = ["//:wheel"]\n{line}\n')


def test_only_the_manifest_can_ask_for_quick_packages(tmp_path):
    wanted = read(tmp_path, '[builds.a]\ntargets = ["//:wheel"]\ncuda = ["cpu"]\n')
    with pytest.raises(Error, match="only from its manifest"):
        plan.check_further_flags(wanted, ["--config", "quick"], CHOICES)
    with pytest.raises(Error, match="override the manifest's `cuda`"):
        plan.check_further_flags(wanted, ["--config=cu121"], CHOICES)
    plan.check_further_flags(wanted, ["--python=3.11", "--config=sm90"], CHOICES)
    assert plan.quick_guard(wanted.builds[0]) == ["--@rules_torch//bazel/flags:refuse_quick"]
    assert plan.quick_guard(["//:wheel", "--config=quick"]) == []


def test_a_cuda_version_may_be_written_either_way(tmp_path):
    text = '[builds.a]\ntargets = "//:w"\ncuda = [13.0, "cu130", "12.8"]'
    assert read(tmp_path, text).builds == (("//:w", "--config=cu130"), ("//:w", "--config=cu128"))


def test_a_tables_own_local_version_wins(tmp_path):
    text = '[builds.a]\ntargets = "//:e"\ntorch = 2.9\nflags = ["--local_version=own"]'
    for top in ("", 'local_version = "top"\n'):
        assert read(tmp_path, top + text).builds == (
            ("//:e", "--torch=2.9", "--local_version=own"),
        )


def test_an_empty_manifest(tmp_path):
    with pytest.raises(Error, match="there is no build"):
        read(tmp_path, "")


@pytest.mark.parametrize(("path", "count"), [("", 30), ("examples/canary", 10)])
def test_the_manifests_of_the_repository(path, count):
    assert len(plan.read(ROOT / path / "release.toml", CHOICES).builds) == count


def test_the_folder(tmp_path):
    for file in (
        wheel(tmp_path, {}, version="1.0+cpu"),
        wheel(tmp_path, {}, version="1.0+cu121"),
        build(tmp_path, description("conda")),
    ):
        folder.add(tmp_path / "release", file)
    folder.finish(tmp_path / "release")
    sums = subprocess.check_output(["sha256sum", "-c", "SHA256SUMS"], cwd=tmp_path / "release")
    assert sums.count(b": OK") == sum(f.is_file() for f in (tmp_path / "release").rglob("*")) - 1
    assert (tmp_path / "release/simple/demo/index.html").read_text().count("<a ") == 2
    assert (tmp_path / "release/simple-cpu/demo/index.html").read_text().count("<a ") == 1
    repodata = json.loads((tmp_path / "release/conda/linux-64/repodata.json").read_text())
    assert "python 3.12.*" in repodata["packages.conda"]["demo-1.0-cpu_py312_0.conda"]["depends"]


@pytest.mark.parametrize(
    ("python", "message"),
    [("cp312", "two builds give different files named"), ("cp313", "in Requires-Dist: b")],
)
def test_builds_that_disagree_leave_no_folder(tmp_path, monkeypatch, python, message):
    outputs = {"a": wheel(tmp_path / "a", {}), "b": wheel(tmp_path / "b", {}, ["b"], python=python)}
    monkeypatch.setattr(invoke, "file_names", lambda arguments: arguments)
    monkeypatch.setattr(invoke, "build", lambda arguments: [outputs[arguments[0]]])
    with pytest.raises(Error, match=message):
        command.release(
            [["a"], ["b"]], tmp_path / "out" / "release", tasks.Plan(True, False), Lock()
        )
    assert list((tmp_path / "out").iterdir()) == []


def test_keep_going_adds_the_targets_that_build(tmp_path, monkeypatch):
    outputs = {f"//:{v}": wheel(tmp_path / v, {}, version=v) for v in ("1.0", "2.0")}

    def build(arguments):
        if arguments[0] not in outputs:
            raise Error("it does not compile")
        return [outputs[arguments[0]]]

    monkeypatch.setattr(invoke, "file_names", lambda arguments: arguments)
    monkeypatch.setattr(invoke, "build", build)
    work = tasks.Plan(is_set=True, keep_going=True)
    assert command.release([["//:bad"], ["//:1.0"]], tmp_path / "dist", work, Lock()) == (1, 1)
    assert command.release([["//:2.0"]], tmp_path / "dist", work, Lock()) == (2, 1)
    assert [row.state for row in work.rows] == ["failed", "built", "built"]


def test_the_flags_of_bazel_run_are_passed_on(monkeypatch):
    typed = "--output_base=a run --config cu121 //tools:release --python=3.10 -- b --dry-run"
    monkeypatch.setenv("RULES_TORCH_BAZEL_ARGUMENTS", json.dumps(typed.split()))
    assert invoke.run_flags() == ["--config", "cu121", "--python=3.10"]


def test_torch_combinations_that_do_not_exist_are_left_out_and_listed(tmp_path):
    text = '[builds.a]\ntargets = "//:e"\ntorch = [2.9, 2.16]\ncuda = ["cu128", "torch"]\n'
    result = read(tmp_path, text + 'python = ["3.10", "3.12"]')
    assert [build[1:4] for build in result.builds] == [
        ("--torch=2.9", "--config=cu128", "--python=3.10"),
        ("--torch=2.9", "--config=cu128", "--python=3.12"),
        ("--torch=2.16", "--config=cu132", "--python=3.12"),
    ]
    assert {build[4] for build in result.builds} == {"--local_version={variant}.torch{torch}"}
    assert [why.split(", ")[0] for why in result.left_out] == [
        "torch 2.16 is built for cu132",
        "torch 2.16 has no wheel for Python 3.10",
    ]
    with pytest.raises(Error, match="no combination of a exists"):
        read(tmp_path, '[builds.a]\ntargets = "//:e"\ntorch = 2.16\npython = "3.10"')


def test_the_manifest_can_drop_the_local_version(tmp_path):
    result = read(tmp_path, 'local_version = ""\n[builds.a]\ntargets = "//:e"\ntorch = 2.9')
    assert result.builds == (("//:e", "--torch=2.9", "--local_version="),)


def test_one_name_may_serve_two_pythons_but_not_two_torches():
    plan.check_names({("--python=3.11",): ["a.zip"], ("--python=3.12",): ["a.zip"]})
    with pytest.raises(Error, match=r"a\.whl: one with --torch=2\.9 and one with --torch=2\.13"):
        plan.check_names({("--torch=2.9",): ["a.whl"], ("--torch=2.13",): ["a.whl"]})


def test_each_torch_has_an_index_of_the_wheels_that_go_with_it(tmp_path):
    for local, requirement in {"old": "torch==2.9.1", "stable": "torch>=2.10"}.items():
        folder.add(tmp_path / "out", wheel(tmp_path, {}, [requirement], version=f"1.0+{local}"))
    torches = {"2.8": "2.8.0", "2.9": "2.9.1", "2.9-cu130": "2.9.1+cu130", "2.16": "2.16.0"}
    folder.finish(tmp_path / "out", torches)
    pages = {p.parts[-3]: p.read_text() for p in tmp_path.glob("out/simple-torch*/demo/*.html")}
    assert {name: ("+old" in page, "+stable" in page) for name, page in pages.items()} == {
        "simple-torch2.9": (True, False),
        "simple-torch2.16": (False, True),
    }
