"""The parts of develop mode that need no build."""

import subprocess

import pytest

from rules_torch.commands.develop import edits, environment, fingerprint
from rules_torch.errors import Error
from rules_torch.launcher import setup_py_variables
from rules_torch.pins import lock
from rules_torch.pins.fetch import own_source


@pytest.mark.parametrize(
    ("name", "value", "flag"),
    [
        ("DEBUG", "1", "--config=debug"),
        ("USE_CUDA", " OFF", "--config=cpu"),
        ("NO_CUDA", "1", "--config=cpu"),
        ("USE_DISTRIBUTED", "0", "--distributed=false"),
        ("MAX_JOBS", "8", "--jobs=8"),
        ("TORCH_CUDA_ARCH_LIST", "8.0;9.0", "--cuda_archs='8.0;9.0'"),
    ],
)
def test_a_habit_names_its_flag_once(name, value, flag, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path))
    for _ in range(2):
        setup_py_variables.mention_once({name: value, "HOME": "/"})
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line
    assert line.endswith(f"use {flag}.")


def test_edited_files_stand_alone_until_there_are_too_many(tmp_path):
    root, stamp = tmp_path / "tree", tmp_path / "stamp"
    (root / "a").mkdir(parents=True)
    (root / "old.cpp").touch()
    assert edits.edited([root], stamp) == []
    while (root / "old.cpp").stat().st_ctime_ns <= stamp.stat().st_mtime_ns:
        (root / "old.cpp").touch()
    (root / "a/new.cu").touch()
    (root / "a/new.py").touch()
    assert sorted(edits.edited([root], stamp)) == ["a/new.cu", "old.cpp"]
    while (root / "old.cpp").stat().st_ctime_ns <= (root / "a/new.cu").stat().st_ctime_ns:
        (root / "old.cpp").touch()
    assert edits.edited([root], stamp) == ["a/new.cu", "old.cpp"]
    for number in range(edits.MOST):
        (root / f"{number}.cpp").touch()
    assert edits.edited([root], stamp) == []
    assert edits.edited([root], stamp) == []


def test_only_the_latest_edits_have_their_headers_precompiled():
    assert edits.flags(list("afedcb")) == ["--standalone=a,b,c,d,e,f", "--editing=b,c,d,e"]


def test_no_environment_is_an_error(monkeypatch, tmp_path):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(Error, match="no environment is active"):
        environment.find(None)
    with pytest.raises(Error, match="python3 -m venv"):
        environment.find(tmp_path)


def test_a_checkout_is_laid_out_without_what_an_earlier_build_left(tmp_path):
    source, repository = tmp_path / "source", tmp_path / "repository"
    names = [
        "c10/BUILD.bazel",
        "c10/core/a.cpp",
        "torch/version.py",
        "torch/nn/new.py",
        "docs/x.md",
    ]
    for name in [*names, "torch/nn/__pycache__/new.pyc"]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    (source / ".gitignore").write_text("/torch/version.py\n__pycache__/\n")
    subprocess.run(["git", "init", "-q", source], check=True)
    subprocess.run(["git", "-C", source, "add", "."], check=True)

    own_source.lay_out(lock.named("pytorch"), source, {}, repository)
    links = sorted(str(p.relative_to(repository)) for p in repository.rglob("*") if p.is_symlink())
    assert links == ["c10/core", "torch/nn"]


def test_the_fingerprint_follows_every_file_that_the_description_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    headers, description = tmp_path / "bazel-out/include/ops", tmp_path / "package.json"
    headers.mkdir(parents=True)
    description.write_text('{"files": [{"sources": {"bazel-out/include": "include"}}], "a": "lib"}')
    seen = {fingerprint.of(description), fingerprint.of(description)}
    assert len(seen) == 1
    for path, text in [(headers / "add.h", "1"), (headers / "add.h", "22"), (tmp_path / "lib", "")]:
        path.write_text(text)
        seen.add(fingerprint.of(description))
    assert len(seen | {fingerprint.of(description, "a setting")}) == 5


def test_an_install_that_lost_a_file_is_not_up_to_date(tmp_path):
    (tmp_path / "a.dist-info").mkdir()
    state = '{"fingerprint": "f", "files": {"a.py": ""}}'
    (tmp_path / "a.dist-info" / fingerprint.STATE).write_text(state)
    assert not fingerprint.is_installed("f", tmp_path)
    (tmp_path / "a.py").touch()
    assert fingerprint.is_installed("f", tmp_path)
    assert not fingerprint.is_installed("g", tmp_path)
