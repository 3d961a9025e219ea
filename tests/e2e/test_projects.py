"""`rules-torch wheel` and the build backend, on a small project and on real ones."""

import shlex
import tarfile
import uuid
import zipfile
from pathlib import Path

import pytest

from rules_torch.audit import report
from support import ROOT, canary, projects
from support.consumers import environment, pip_install, run
from support.packages import tree

CUDA = ["--torch=2.6", "--cuda=12.1", "--python=3.12"]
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
include-dirs = ["include"]
modules = { "tiny._C" = ["csrc/*"] }
"""


def build(*arguments):
    result = projects.wheel(*arguments)
    assert result.returncode == 0, result.stderr
    return [Path(line) for line in result.stdout.splitlines()], result.stderr


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def codes(wheel):
    (audit,) = report.audit([wheel], report.Options())
    assert audit.sound
    return audit.gpu_codes


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project, its wheels for two Pythons, and the messages."""
    folder = tmp_path_factory.mktemp("project")
    fresh = f'#define ANSWER 42\nstatic const char* salt = "{uuid.uuid4()}";\n'
    source = projects.write(folder / "my source", **{"include/answer.h": fresh})
    before = contents(source)
    result = build(source, *CUDA, "--python=3.12,3.11", "-o", folder / "dist")
    assert contents(source) == before
    return source, *result


def test_the_wheel_has_what_the_project_declares(built):
    _, (wheel, other), said = built
    assert wheel.name == "tiny-1.0+cu121.torch2.6-cp312-cp312-manylinux_2_28_x86_64.whl"
    assert other.name == wheel.name.replace("cp312", "cp311")
    assert canary.requirements(wheel) == ["six", "torch==2.6.0"]
    assert codes(wheel) == ("sm_80",)
    assert "c++14 is too old for this torch, so C++17 is used" in said
    with zipfile.ZipFile(wheel) as files:
        assert b"tiny = tiny:main" in files.read(
            "tiny-1.0+cu121.torch2.6.dist-info/entry_points.txt"
        )
        assert b"a $b c\0" in files.read("tiny/_C.cpython-312-x86_64-linux-gnu.so")
        assert files.read("tiny/my näme: data.txt") == b"data"


def test_a_second_python_compiles_no_cuda_file(built):
    first, second = built[2].split("[2/2]")
    assert "1 of 1 C++ files and 1 of 1 CUDA files" in first
    assert "1 of 1 C++ files and 0 of 1 CUDA files" in second


def test_its_sdist_gives_the_same_bytes_in_an_exported_workspace(built, tmp_path, bazel_in):
    source, (wheel, _), _ = built
    with tarfile.open(tmp_path / "tiny.tar.gz", "w:gz") as sdist:
        sdist.add(source, "tiny-1.0")
    result = projects.wheel(tmp_path / "tiny.tar.gz", *CUDA, "--export", tmp_path / "kept")
    flags = shlex.split(result.stdout)[4:]
    bazel = bazel_in(tmp_path / "kept")
    (again,) = bazel.outputs("//:wheel", *flags, "--disk_cache=")
    assert again.read_bytes() == wheel.read_bytes()

    with (tmp_path / "kept/src/csrc/kernel.cu").open("a") as kernel:
        kernel.write("void* one() { return PyLong_FromLong(1); }\n")
    said = bazel.fails("build", "//:wheel", *flags)
    assert "uses PyLong_FromLong, so it is right for one Python only" in said


def test_archs_wins_over_the_projects_list(built, tmp_path):
    (wheel,), _ = build(built[0], *CUDA, "--archs=9.0+PTX", "-o", tmp_path)
    assert set(codes(wheel)) == {"sm_90", "compute_90"}


def test_a_compilers_error_is_shown_and_no_wheel_is_left(tmp_path):
    source = projects.write(tmp_path / "source", **{"include/answer.h": "#error no answer\n"})
    result = projects.wheel(source, *CUDA, "-o", tmp_path / "dist")
    assert result.returncode
    assert "#error no answer" in result.stderr
    assert list((tmp_path / "dist").iterdir()) == []


def test_a_project_that_would_download_its_wheel_is_compiled(tmp_path):
    change = (
        "from setuptools.command.bdist_wheel import bdist_wheel\n"
        "own = type('B', (bdist_wheel,), {'run': lambda _: exit(9)})\n"
        "more['cmdclass'] = {'bdist_wheel': own}\n"
        "macros.append(('MODE', os.environ['MODE']))"
    )
    source = projects.write(tmp_path / "source", change)
    more = ["--env=MODE=fast", "--nvcc-flag=-DMORE", "--cxx-flag=-DHOST"]
    build(source, *CUDA, *more, "--export", tmp_path / "kept")
    text = (tmp_path / "kept/BUILD.bazel").read_text()
    for word in ("MODE=fast", "-DMORE", "-DHOST", "src/csrc/kernel.cu"):
        assert text.count(f'"{word}"') == 1


OWN_STEP = "more['cmdclass'] = {'build_ext': type('B', (ext.BuildExtension,), {'run': %s})}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (OWN_STEP % "lambda _: subprocess.call(['cmake', '.'])", "runs `cmake .`, a step that"),
        (OWN_STEP % "lambda _: None", "builds tiny._C by a step of its own, or not at all"),
        ("subprocess.call(['gcc', '-c', 'a.c'])", "runs `gcc -c a.c`"),
        ("options['libraries'] = ['jpeg']", "links the library jpeg"),
        ("options['include_dirs'] = ['/etc']", "include folder /etc, outside the project"),
        ("sources.append('gone.cpp')", "gone.cpp, which is missing"),
        ("os.environ['NEEDED']", "Pass the variables that it needs with --env"),
        ("exit(0)", "ended without a call of setup()"),
    ],
)
def test_what_cannot_be_followed_is_refused_early(tmp_path, change, message):
    source = projects.write(tmp_path / "source", change)
    result = projects.wheel(source, *CUDA, "-o", tmp_path / "dist", NEEDED="not passed on")
    assert result.returncode
    assert message in result.stderr
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--torch=2.5", "--torch=2.5 is not pinned. The choices are: 2.6, 2.7,"),
        ("--cuda=13.0", "torch 2.6 is built for cu124"),
        ("--python=3.14", "torch 2.6 has no wheel for Python 3.14"),
        ("--archs=12.0", "CUDA 12.1 cannot compile for 12.0"),
        ("--archs=hopper!", "is not a GPU architecture"),
        ("--env=NO_SUCH_VARIABLE", "has no value"),
    ],
)
def test_a_bad_option_is_refused_with_the_choices(tmp_path, option, message):
    result = projects.wheel(projects.write(tmp_path), *CUDA, option, "--dry-run")
    assert result.returncode
    assert message in result.stderr


def test_with_no_options_it_builds_for_the_active_environment(tmp_path):
    site = environment(tmp_path / "env", "3.11").parents[1] / "lib/python3.11/site-packages"
    source = projects.write(tmp_path / "source")
    assert "has no torch" in projects.wheel(source, VIRTUAL_ENV=tmp_path / "env").stderr
    (site / "torch-2.6.0.dist-info").mkdir()
    (site / "torch").symlink_to(tree("torch-2.6") / "torch")
    said = projects.wheel(source, "--dry-run", VIRTUAL_ENV=tmp_path / "env").stderr
    assert "torch 2.6.0, cu124, Python 3.11" in said


@pytest.fixture
def with_table(tmp_path):
    return projects.write(tmp_path / "source", **{"setup.py": None, "pyproject.toml": PYPROJECT})


@pytest.fixture
def python(tmp_path):
    """An environment with the backend."""
    python = environment(tmp_path / "env")
    site = tmp_path / "env/lib/python3.12/site-packages"
    (site / "backend.pth").write_text(f"{ROOT / 'tools'}\n")
    return python


@pytest.mark.parametrize("editable", [[], ["-e"]])
def test_pip_installs_through_the_backend(with_table, python, editable):
    pip_install(python, "--no-build-isolation", "--no-deps", *editable, with_table)
    code = "import tiny._C; print(tiny._C.answer, tiny.__file__)"
    answer, file = run(python, "-c", code, cwd="/").split()
    assert (answer, Path(file).is_relative_to(with_table)) == ("42", bool(editable))


def test_uv_builds_an_sdist_and_a_wheel_from_that(with_table, python, tmp_path):
    uv = [tree("pypi-dev") / "scripts/uv", "build", "--no-build-isolation", "--python", python]
    run(*uv, "-C", "local-version=", "-o", tmp_path / "dist", with_table, UV_CACHE_DIR=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("dist/tiny*")) == [
        "tiny-2.0-cp312-cp312-manylinux_2_28_x86_64.whl",
        "tiny-2.0.tar.gz",
    ]


@pytest.mark.full
def test_a_real_project_builds_from_its_sdist(tmp_path):
    options = ["--torch=2.11", "--python=3.12", "--archs=9.0", "-o", tmp_path]
    (wheel,), _ = build("torch-spline-conv==1.2.2", *options)
    assert codes(wheel) == ("sm_90",)
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.endswith(".so")} == {
        f"torch_spline_conv/_{module}_{device}.so"
        for module in ("basis", "version", "weighting")
        for device in ("cpu", "cuda")
    }
