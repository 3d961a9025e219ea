import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rules_torch.commands.compare import __main__ as compare
from rules_torch.commands.compare import environment, limits, report, timing, wheel
from rules_torch.commands.compare_gpu import __main__ as compare_gpu
from rules_torch.commands.compare_gpu import losses
from rules_torch.commands.compare_tests import __main__ as compare_tests
from rules_torch.commands.compare_tests import outcomes
from rules_torch.errors import Error

GPU_CHECK = Path(compare.__file__).parents[2] / "gpu_check.py"


def make_wheel(folder, version="2.6.0", files=(), requires=(), scripts=""):
    path = folder / f"torch-{version}-cp312-none-any.whl"
    info = f"torch-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ["torch/__init__.py", *files]:
            archive.writestr(name, f"VERSION = {version!r}")
        lines = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        archive.writestr(f"{info}/METADATA", metadata + lines)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{scripts}")
        archive.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def command(monkeypatch, capsys):
    def run(module, *arguments):
        monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
        return module.main(), capsys.readouterr().out

    return run


def test_spelling_and_local_versions_are_no_difference(tmp_path, command):
    ours = make_wheel(tmp_path, "2.6.0+cpu", requires=["Typing_Extensions >=4"], scripts="a=b:c")
    theirs = make_wheel(tmp_path, requires=["typing-extensions (>=4)"], scripts="a = b:c")
    status, output = command(compare, ours, theirs, "--no-install")
    assert status == 0
    assert "missing" not in output


def test_only_what_no_limit_explains_is_a_finding(tmp_path, command):
    ours = make_wheel(tmp_path, "2.6.0+cpu", files=["torch/extra.py"])
    theirs = make_wheel(tmp_path, files=["torch/nnpack.h", "torch/lost.py"], requires=["sympy"])
    known = tmp_path / "limits.toml"
    known.write_text('["No NNPACK"]\nfiles = ["*/nnpack.h"]\noperators = ["*"]')
    status, output = command(compare, ours, theirs, "--no-install", "--limits", known)
    assert status == 1
    assert "missing, explained: 1 (No NNPACK)" in output
    assert "NOT explained: 1\n  torch/lost.py" in output
    assert "NOT explained: 1\n  Requires-Dist: sympy" in output
    assert "only ours: 1\n  torch/extra.py" in output
    assert output.endswith("Findings: 2\n")


@pytest.mark.parametrize("text", ['files = ["*"]', '[a]\nfile = ["*"]', '[a]\nfiles = "*"', "[a"])
def test_bad_limits_are_refused(tmp_path, text):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(Error, match=r"bad\.toml"):
        limits.read([tmp_path / "bad.toml"])


def test_wheels_for_two_pythons_get_a_warning(tmp_path, capsys):
    ours, theirs = make_wheel(tmp_path, "2.6.0+cpu"), make_wheel(tmp_path)
    wheel.read_pair(ours, theirs)
    assert capsys.readouterr().err == ""
    wheel.read_pair(ours, theirs.rename(tmp_path / theirs.name.replace("cp312", "cp311")))
    assert "--python-version=3.12" in capsys.readouterr().err


def test_a_cut_wheel_is_refused(tmp_path):
    path = make_wheel(tmp_path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(Error, match=r"cannot read .*torch-2\.6\.0"):
        wheel.read(path)


@pytest.mark.parametrize(
    ("seconds", "result", "findings"),
    [(1.04, 100.01, 0), (1.06, 100, 1), (0.5, 101, 1), (2, float("nan"), 2)],
)
def test_a_slow_or_wrong_workload_is_a_finding(seconds, result, findings):
    pair = (report.Timing(seconds, result), report.Timing(1, 100))
    assert report.speed({"product": pair}, max_ratio=1.05) == findings


def test_a_changing_machine_does_not_change_the_ratio():
    # Ours is 10% slower. The machine halves its speed, and the reference has one lucky turn.
    seconds = [(1.1, 1.0), (2.2, 2.0), (2.2, 0.5), (4.4, 4.0), (1.1, 2.0)]
    ours, theirs = timing.middle([(report.Timing(a, 0), report.Timing(b, 0)) for a, b in seconds])
    assert ours.seconds / theirs.seconds == pytest.approx(1.1)


@pytest.fixture
def timed_pythons(tmp_path, monkeypatch):
    """Two Pythons, named by their times, with a probe that logs its turns and then runs `turn`."""

    def make(turn):
        (tmp_path / "probe.py").write_text(
            "import json, os, sys\n"
            "seconds = int(os.path.basename(sys.executable))\n"
            "print(json.dumps({'import': -seconds, 'results': {'w': 10 * seconds}}), flush=True)\n"
            "for line in sys.stdin:\n"
            f"    with open({str(tmp_path / 'turns')!r}, 'a') as log: log.write(str(seconds))\n"
            f"    {turn}\n"
        )
        monkeypatch.setattr(timing, "PROBE", tmp_path / "probe.py")
        for name in "12":
            (tmp_path / name).symlink_to(Path(sys.executable).resolve())
        return tmp_path / "1", tmp_path / "2"

    return make


def test_the_wheels_take_turns_at_going_first(tmp_path, timed_pythons):
    imports, workloads = timing.measure(*timed_pythons("print(seconds, flush=True)"), rounds=2)
    assert imports == (-1, -2)
    assert workloads == {"w": (report.Timing(1, 10), report.Timing(2, 20))}
    assert (tmp_path / "turns").read_text() == "1221" * timing.TURNS


@pytest.mark.parametrize(("order", "status"), [(1, 0), (-1, 1)])
def test_compare_gpu_times_both_wheels_on_the_gpu(
    tmp_path, monkeypatch, timed_pythons, command, order, status
):
    on_gpu = "sys.argv[1] == 'gpu' and os.environ['CUDA_VISIBLE_DEVICES'] == '3'"
    pythons = timed_pythons(f"assert {on_gpu}; print(seconds, flush=True)")
    timing.PROBE.write_text(timing.PROBE.read_text().replace("10 * seconds", "10"))
    wheels = [make_wheel(tmp_path, "2.6.0+cu121"), make_wheel(tmp_path)]
    installed = dict(zip(wheels, pythons[::order], strict=True))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setattr(environment, "install", lambda each, _: installed[each.path])
    monkeypatch.setattr(compare_gpu, "gpu_name", lambda: "H100")
    monkeypatch.setattr(compare_gpu, "GPU_CHECK", "-V")
    result, output = command(compare_gpu, *wheels, "--speed-only", "--rounds=1")
    assert result == status
    assert ("w takes over 1.05 times" in output) == bool(status)


def test_a_quick_wheel_is_not_timed(monkeypatch):
    for version, rounds in [("cu121.quick", 0), ("cu121", 3)]:
        ours = f"torch-2.6.0+{version}-cp312-none-any.whl"
        monkeypatch.setattr(sys, "argv", ["command", ours, "official.whl"])
        assert compare_gpu.parse().rounds == rounds


def test_a_workload_that_crashes_is_an_error(timed_pythons):
    with pytest.raises(Error, match="status 1:\nno kernel"):
        timing.measure(*timed_pythons("sys.exit('no kernel')"), rounds=1)


def test_a_wheel_is_installed_once_and_a_failure_leaves_nothing(tmp_path, monkeypatch):
    pinned_python = environment.fetch.tree(environment.lock.named("python-3.12"))
    monkeypatch.setattr(environment.fetch, "tree", lambda bundle: pinned_python)
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "store"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(Error, match="absent"):
        environment.install(wheel.read(make_wheel(tmp_path, requires=["absent"])), ())
    assert not (tmp_path / "store/installed").exists()

    good = wheel.read(make_wheel(tmp_path))
    python = environment.install(good, ())
    script = "import torch; print(torch.VERSION)"
    assert environment.run([python, "-I", "-c", script], "importing") == "2.6.0\n"
    monkeypatch.delattr(environment, "run")
    assert environment.install(good, ()) == python


def test_outcomes_are_read_from_a_real_run(tmp_path, monkeypatch):
    file = tmp_path / "test_x.py"
    file.write_text(
        "import unittest\n"
        "class T(unittest.TestCase):\n"
        "    def test_good(self): pass\n"
        "    def test_bad(self): self.fail()\n"
        "    def test_left(self): self.skipTest('')\n"
    )
    assert outcomes.run(Path(sys.executable), file, [], tmp_path / "out/x.xml") == {
        "test_x.py::T::test_good": "passed",
        "test_x.py::T::test_bad": "failed",
        "test_x.py::T::test_left": "skipped",
    }
    with pytest.raises(Error, match="wrote no results"):
        outcomes.run(Path(sys.executable), file, ["--no-such-flag"], tmp_path / "out/x.xml")


@pytest.fixture
def compare_outcomes(tmp_path, monkeypatch, command):
    def run(ours, reference):
        (tmp_path / "test").mkdir()
        (tmp_path / "test/test_x.py").touch()
        wheels = {make_wheel(tmp_path, "2.6.0+cpu"): ours, make_wheel(tmp_path): reference}
        monkeypatch.setattr(environment, "install", lambda each: each.path)
        monkeypatch.setattr(outcomes, "run", lambda python, *rest: wheels[python])
        return command(compare_tests, *wheels, "--source", tmp_path, "test_x.py")

    return run


def test_a_test_that_ours_fails_skips_or_lacks_is_a_finding(compare_outcomes):
    ours = {"a": "failed", "b": "skipped", "d": "passed", "e": "failed", "f": "passed"}
    reference = dict.fromkeys("abcd", "passed") | {"e": "failed", "f": "failed"}
    status, output = compare_outcomes(ours, reference)
    assert status == 1
    assert "ours: 2 passed, 2 failed, 1 skipped" in output
    for outcome, name in [("failed", "a"), ("skipped", "b"), ("not run", "c")]:
        assert f"{outcome} with ours, NOT explained: 1\n  {name}\n" in output
    assert "passed only with ours: 1\n  f\n" in output


def test_two_wheels_that_pass_nothing_are_not_called_equal(compare_outcomes):
    with pytest.raises(Error, match="passes no test"):
        compare_outcomes({"a": "failed"}, {"a": "failed"})


@pytest.mark.parametrize(
    ("cuda", "arguments", "message"),
    [
        (None, [], "built without CUDA"),
        ("12.1", [], "finds no GPU"),
        ("12.1", ["cublass"], "no check 'cublass'"),
    ],
)
def test_the_gpu_check_never_passes_without_a_gpu(tmp_path, cuda, arguments, message):
    (tmp_path / "torch.py").write_text(
        "from types import SimpleNamespace as N\n"
        "__version__ = float16 = bfloat16 = float32 = 0\n"
        f"nn, version, cuda = N(functional=0), N(cuda={cuda!r}), N(is_available=lambda: False)"
    )
    result = subprocess.run(
        [sys.executable, "-P", GPU_CHECK, *arguments],
        env={"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode
    assert message in result.stderr


def test_a_limit_names_a_test_with_its_parameters(tmp_path):
    (tmp_path / "a.toml").write_text('\ufeff[why]\ntests = ["*::test_add[float32]", "test_[xy]"]')
    names = ["a::test_add[float32]", "a::test_add[int8]", "test_x"]
    known = limits.read([tmp_path / "a.toml"])
    assert limits.account("tests", names, known) == ({"why": 2}, ["a::test_add[int8]"])


def test_a_sample_is_seeded_and_a_test_that_hangs_fails(tmp_path):
    file = tmp_path / "test_x.py"
    file.write_text(
        "import pytest, time\n@pytest.mark.parametrize('n', range(40))\ndef test_n(n): pass\n"
        "def test_hangs(): time.sleep(600)\n"
    )

    def run(*flags):
        return outcomes.run(Path(sys.executable), file, list(flags), tmp_path / "x.xml")

    first, second = (run("-k", "test_n", "--share=0.3", f"--share-seed={n}") for n in (0, 1))
    assert 5 < len(first) < 20
    assert first != second
    with pytest.raises(Error, match="wrote no results"):
        run("-k", "hangs", "--most-seconds=0.1")


@pytest.mark.parametrize(
    ("ours", "says"),
    [
        ([2.05, 0.51], ""),
        ([2.0, 0.6], "step 1"),
        ([2.0, float("nan")], "step 1"),
        ([2.0, 1.5], "learn"),
    ],
)
def test_losses_must_follow_the_reference_and_fall(ours, says):
    found = " ".join(losses.faults("net", ours, [2.0, 0.5]))
    assert says in found
    assert bool(found) == bool(says)


def test_results_are_reused_only_for_the_same_wheel_and_gpu(tmp_path):
    file = tmp_path / "reference.json"
    assert compare_gpu.recorded(file, ["a.whl", "H100"], lambda: 7) == 7
    assert compare_gpu.recorded(file, ["a.whl", "H100"], None) == 7
    with pytest.raises(Error, match="Leave out --reuse"):
        compare_gpu.recorded(file, ["a.whl", "A100"], None)
