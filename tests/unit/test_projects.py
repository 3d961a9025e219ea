"""The parts of `rules-torch wheel` that need no build."""

import sys

import pytest

from rules_torch.errors import Error
from rules_torch.launcher import limits
from rules_torch.pins import variants
from rules_torch.projects import bazel_run, finish, python_use, table
from rules_torch.projects.progress import Progress


def test_progress_gives_the_time_left_from_the_recent_pace():
    progress = Progress()
    assert progress.read("[90 / 1,000] cached", 1) is None
    assert progress.read("[99 / 1,000] cached", 20) == "  99 of 1000 steps"
    assert progress.read("[100 / 1,000] Compiling", 100) == "  100 of 1000 steps"
    assert progress.read("[200 / 1,000] Compiling", 200) == "  200 of 1000 steps, about 13 min left"


def test_progress_names_what_is_compiling():
    line = "[7 / 9] Compiling a.cu for sm_90; 12s linux-sandbox ... (3 actions, 2 running)"
    assert Progress().read(line, 20) == "  7 of 9 steps: Compiling a.cu for sm_90, and 2 more"


@pytest.mark.parametrize(
    ("own", "ours", "expected"),
    [
        ("", "cu130.torch2.11", "cu130.torch2.11"),
        ("cu130", "cu130.torch2.11", "cu130.torch2.11"),
        ("abc.11", "cu130.torch2.11", "abc.11.cu130.torch2.11"),
        ("abc", "", ""),
    ],
)
def test_the_local_version_says_nothing_twice(own, ours, expected):
    assert finish.local_version(own, ours) == expected


def test_a_killed_compiler_halves_the_jobs_until_they_fit(tmp_path, capsys):
    code = "import sys; sys.argv[-1].endswith('cpu=2') or sys.exit('ERROR: cicc failed: (Killed)')"
    bazel_run.run([sys.executable, "-c", code], tmp_path, jobs=8)
    assert [line.split()[-4] for line in capsys.readouterr().err.splitlines()] == ["4", "2"]


def test_a_build_is_stopped_before_memory_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 1e8 if (tmp_path / "up").exists() else 1e10)
    in_background = ["sh", "-c", "trap '' INT; touch up; exec sleep 20"]
    with pytest.raises(Error, match="one compile alone takes more memory than is free"):
        bazel_run.run(in_background, tmp_path, jobs=1)


def read(folder, text):
    (folder / "pyproject.toml").write_text(text, encoding="utf-8")
    return table.read(folder)


def test_the_table_is_read_as_people_type_it(tmp_path):
    text = '\ufeff[tool.rules_torch]\r\ntorch = [2.9, 2.10]\r\nmodules.Pkg._C = ["a.cpp"]\r\n'
    result = read(tmp_path, text)
    assert (result.options, result.modules) == ({"torch": "2.9,2.10"}, {"Pkg._C": ("a.cpp",)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'build-system.build-backend = "mesonpy"\ntool.rules-torch.defines = ["A"]',
            "mesonpy says",
        ),
        ("[tool.rules-torch]\narch = 9.0", "Did you mean archs"),
        ("[project]", r"has no \[tool.rules-torch.modules\]"),
    ],
)
def test_a_bad_table(tmp_path, text, message):
    with pytest.raises(Error, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("code", "is_shared"),
    [
        ("torch::Tensor f();  // Called from PyTorch, through pybind11", True),
        ("/* PyObject\n */ int copy, happy;", True),
        ('const char* a = "//"; PyObject* b;', False),
        ("PYBIND11_MODULE(a, m) {}", False),
        ("namespace py = pybind11;", False),
        ("#if PY_MINOR_VERSION > 12", False),
        ("#ifdef Py_GIL_DISABLED", False),
        ("torch::python::detail::py_object_to_dtype(a);", False),
        ("#include HEADER", False),
    ],
)
def test_cuda_files_that_only_include_python_serve_every_python(code, is_shared):
    texts = [b"#include <torch/extension.h>", code.encode()]
    assert python_use.only_includes_python(texts) == is_shared


def test_every_torch_has_the_shared_python():
    for torch in variants.load().torches.values():
        assert not torch.objection("cpu", python_use.SHARED_PYTHON)
