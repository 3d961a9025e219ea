"""The parts of `rules-torch wheel` that need no build."""

import sys

import pytest

from rules_torch.errors import Error
from rules_torch.launcher import limits
from rules_torch.pins import variants
from rules_torch.projects import build, flags, python_use, table
from rules_torch.projects.progress import Progress
from rules_torch.projects.variant import read_archs


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("-gencode arch=compute_80,code=sm_80", {"codes": ["sm_80"]}),
        ("-gencode=arch=compute_90a,code=[sm_90a,compute_90]", {"codes": ["sm_90a", "compute_90"]}),
        ("-arch=sm_75", {"codes": ["sm_75", "compute_75"]}),
        ("-Ia -isystem b --threads 4 -ccbin=g++", {"include_dirs": ["a", "b"]}),
        (
            "-lineinfo -lcuda -L lib",
            {"kept": ["-lineinfo"], "libraries": ["cuda"], "library_dirs": ["lib"]},
        ),
        ("-Xcompiler -Iinner -std=c++20", {"kept": ["-Xcompiler", "-Iinner", "-std=c++20"]}),
        ("-std=gnu++1y", {"notes": ["gnu++1y is too old for this torch, so C++17 is used"]}),
    ],
)
def test_flags_are_sorted(typed, expected):
    assert flags.sort(typed.split(), "17") == flags.Sorted(**expected)


def test_architectures_are_read_as_people_type_them():
    assert read_archs("8.0;sm_90a, 120+ptx 80") == ("8.0", "9.0a", "12.0+PTX")


def test_progress_gives_the_time_left_from_the_recent_pace():
    progress = Progress()
    assert progress.read("[90 / 1,000] cached", 1) is None
    assert progress.read("[99 / 1,000] cached", 20) == "  99 of 1000 steps"
    assert progress.read("[100 / 1,000] Compiling", 100) == "  100 of 1000 steps"
    assert progress.read("[200 / 1,000] Compiling", 200) == "  200 of 1000 steps, about 13 min left"


def test_a_killed_compiler_halves_the_jobs_until_they_fit(tmp_path, capsys):
    code = "import sys; sys.argv[-1].endswith('cpu=2') or sys.exit('ERROR: cicc failed: (Killed)')"
    build.run([sys.executable, "-c", code], tmp_path, jobs=8)
    assert [line.split()[-4] for line in capsys.readouterr().err.splitlines()] == ["4", "2"]


def test_a_build_is_stopped_before_memory_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 1e8 if (tmp_path / "up").exists() else 1e10)
    in_background = ["sh", "-c", "trap '' INT; touch up; exec sleep 20"]
    with pytest.raises(Error, match="one compile alone takes more memory than is free"):
        build.run(in_background, tmp_path, jobs=1)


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
        ('[build-system]\nbuild-backend = "scikit_build_core.build"', "only setuptools can be"),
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
