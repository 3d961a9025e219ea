"""The build backend, through pip, uv and `build` with their isolation on."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import canary, projects
from support.bazel import copy_checkout
from support.consumers import environment, pip_install, run
from support.packages import tree

PYPROJECT = """
[build-system]
requires = ["rules-torch"]
build-backend = "rules_torch.backend"

[project]
name = "tiny"
version = "2.0"

[tool.setuptools]
packages = ["tiny"]

[tool.rules-torch]
torch = "2.6"
cuda = "cpu"
defines = ['GREETING="$(location x) \\033"']
include-dirs = ["include"]
modules = { "tiny._C" = ["csrc/*"] }
"""
SYSTEM = PYPROJECT.partition("[project]")[0]
SETTINGS = ["-C", "torch=2.6", "-C", "cuda=cpu"]
WHEEL = "tiny-2.0-cp312-cp312-manylinux_2_28_x86_64.whl"


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    """The variables with which a frontend finds our wheel."""
    folder = tmp_path_factory.mktemp("backend")
    source = copy_checkout(folder / "source")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    run(sys.executable, "-m", "pip", "download", "-d", folder, "pip")
    # With no index, a build can fetch nothing. This one puts what they need into the store.
    first = projects.write(tmp_path_factory.mktemp("first") / "source")
    projects.build(first, "--torch=2.6", "--cuda=12.1", "--archs=8.0", "--python=3.12")
    own = {"PIP_NO_INDEX": "1", "UV_NO_INDEX": "1", "UV_CACHE_DIR": folder / "cache"}
    return own | {"PIP_FIND_LINKS": folder, "UV_FIND_LINKS": folder}


@pytest.fixture
def python(links, tmp_path, monkeypatch):
    for name, value in links.items():
        monkeypatch.setenv(name, str(value))
    return environment(tmp_path / "env")


@pytest.fixture
def with_table(tmp_path):
    return projects.write(tmp_path / "source", **{"setup.py": None, "pyproject.toml": PYPROJECT})


def uv_build(python, source, *more):
    uv, output = tree("pypi-dev") / "scripts/uv", source.with_name("dist")
    run(uv, "build", "--python", python, "-o", output, *more, source)
    return sorted(output.glob("tiny*"))


def pretend_torch(python, version):
    (site,) = python.parents[1].glob("lib/*/site-packages")
    (site / "torch.dist-info").mkdir(exist_ok=True)
    (site / "torch.dist-info/METADATA").write_text(f"Name: torch\nVersion: {version}\n")


@pytest.mark.parametrize("editable", [[], ["-e"]])
def test_pip_installs_it_and_it_refuses_another_torch(with_table, python, editable):
    pip_install(python, *editable, with_table)
    pretend_torch(python, "2.6.0+cpu")
    code = "import tiny._C; print(tiny._C.answer, tiny.__file__, repr(tiny._C.__doc__), sep=';')"
    answer, file, text = run(python, "-c", code, cwd="/").strip().split(";")
    assert (answer, Path(file).is_relative_to(with_table)) == ("42", bool(editable))
    assert text == repr("$(location x) \033")
    for other in ("2.7.0", "2.6.0+cu126"):
        pretend_torch(python, other)
        said = subprocess.run([python, "-c", code], cwd="/", capture_output=True, text=True).stderr
        assert f"built against torch 2.6.0, and does not work with torch {other}" in said


def test_static_fields_stay_and_the_sdist_is_the_same_from_each_frontend(with_table, python):
    wheel, sdist = uv_build(python, with_table)
    assert (wheel.name, canary.requirements(wheel)) == (WHEEL, [])
    (with_table / "tiny/__init__.py").touch()
    other = with_table.with_name("other")
    run(sys.executable, "-m", "build", "--sdist", "-o", other, with_table)
    assert (other / sdist.name).read_bytes() == sdist.read_bytes()
    run(sys.executable, "-m", "pip", "--python", python, "wheel", "--no-cache", "-w", other, sdist)
    assert (other / WHEEL).read_bytes() == wheel.read_bytes()


def test_an_sdist_builds_and_its_wheel_requires_its_torch_where_that_is_allowed(python, tmp_path):
    change = "sys.argv.remove('--one'); sys.argv.remove('--two')"
    source = projects.plain(
        tmp_path / "source",
        f"if 'bdist_wheel' in sys.argv: {change}",
        {"pyproject.toml": SYSTEM, "MANIFEST.in": "include *.h\n", "value.h": None},
    )
    (tmp_path / "source/common").mkdir()
    (tmp_path / "source/common/real.h").write_text("#define VALUE 3\n")
    (source / "value.h").symlink_to("common/real.h")
    options = ["-C--build-option=--one", "-C--build-option=--two"]
    wheel, sdist = uv_build(python, source, *SETTINGS, *options)
    assert (wheel.name.split("-")[1], canary.requirements(wheel)) == ("1.0", ["torch==2.6.0"])
    assert projects.evaluate(wheel) == "3"
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if name.endswith(".pth")]
    with tarfile.open(sdist) as files:
        assert b"Dynamic: requires-dist\n" in files.extractfile("tiny-1.0/PKG-INFO").read()


def test_an_editable_install_renews_what_it_has_made_and_nothing_else(python, tmp_path):
    change = """
    Path("tiny/version.py").write_text(f"number = {Path('NUMBER').read_text()}")
    more["package_data"] = {"tiny": ["*.txt"]}
    """
    source = projects.plain(tmp_path / "source", change, {"pyproject.toml": SYSTEM})
    (source / "tiny/notes.txt").symlink_to("../NUMBER")
    for number in "12":
        (source / "NUMBER").write_text(number)
        pip_install(python, "--no-deps", *SETTINGS, "-e", source)
        code = "import tiny._C, tiny.version; print(tiny.version.number)"
        assert run(python, "-B", "-c", code, cwd="/").strip() == number
    assert (source / "tiny/notes.txt").is_symlink()


def test_repeated_architectures_add_up(python, tmp_path):
    system = {"pyproject.toml": SYSTEM, "MANIFEST.in": "graft include\n"}
    settings = ["-Ctorch=2.6", "-Ccuda=12.1", "-Carchs=8.0", "-Carchs=9.0", "--wheel"]
    (wheel,) = uv_build(python, projects.write(tmp_path / "source", **system), *settings)
    assert [set(each.gpu_codes) for each in projects.binaries(wheel).values()] == [
        {"sm_80", "sm_90"}
    ]
