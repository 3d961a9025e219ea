"""`rules-torch wheel`, on a small project and on real ones."""

import json
import shlex
import shutil
import tarfile
import uuid
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from rules_torch.audit import report
from rules_torch.projects.machine import folder
from support import canary, projects
from support.consumers import environment
from support.packages import tree
from support.projects import CUDA


def build(*arguments):
    result = projects.wheel(*arguments)
    assert result.returncode == 0, result.stderr
    return [Path(line) for line in result.stdout.splitlines()], result.stderr


def contents(top):
    return {path: path.read_bytes() for path in top.rglob("*") if path.is_file()}


def codes(wheel):
    (audit,) = report.audit([wheel], report.Options())
    assert audit.sound
    return audit.gpu_codes


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project, its wheels for two Pythons, and the messages."""
    top = tmp_path_factory.mktemp("project")
    fresh = f'#define ANSWER 42\nstatic const char* salt = "{uuid.uuid4()}";\n'
    source = projects.write(top / "my source", **{"include/answer.h": fresh})
    before = contents(source)
    result = build(source, *CUDA, "--python=3.12,3.11", "-o", top / "dist")
    assert contents(source) == before
    return source, *result


def test_the_wheel_has_what_the_project_declares(built):
    _, (wheel, other), said = built
    assert wheel.name == "tiny-1.0+cu121.torch2.6-cp312-cp312-manylinux_2_28_x86_64.whl"
    assert other.name == wheel.name.replace("cp312", "cp311")
    assert canary.requirements(wheel) == ["six", "torch==2.6.0"]
    (others,) = map(Requirement, canary.requirements(wheel, exclusions=True))
    builds = ["2.6.0", "2.6.0+cpu", "2.6.0+cu118", "2.6.0+cu124", "2.6.0+cu126"]
    assert list(others.specifier.filter(builds)) == ["2.6.0", "2.6.0+cu124"]
    assert codes(wheel) == ("sm_80",)
    assert "c++14 is too old for this torch, so C++17 is used" in said
    with zipfile.ZipFile(wheel) as files:
        assert b"tiny = tiny:main" in files.read(
            "tiny-1.0+cu121.torch2.6.dist-info/entry_points.txt"
        )
        assert b"a b c\0" in files.read("tiny/_C.cpython-312-x86_64-linux-gnu.so")
        assert files.read("tiny/my näme: data.txt") == b"data"


def test_a_second_python_compiles_no_cuda_file(built):
    first, second = built[2].split("[2/2]")
    assert "1 of 1 C++ files and 1 of 1 CUDA files" in first
    assert "1 of 1 C++ files and 0 of 1 CUDA files" in second


def test_its_sdist_gives_the_same_bytes_with_no_cache_while_another_build_runs(built, tmp_path):
    source, (wheel, _), _ = built
    with tarfile.open(tmp_path / "tiny.tar.gz", "w:gz") as sdist:
        sdist.add(source, "tiny-1.0")
    with folder.take(wait=True):
        (again,), _ = build(tmp_path / "tiny.tar.gz", *CUDA, "-o", tmp_path, "--", "--disk_cache=")
    assert again.read_bytes() == wheel.read_bytes()


def test_an_exported_workspace_builds_the_same_package(built, tmp_path, bazel_in):
    source, (wheel, _), _ = built
    result = projects.wheel(source, *CUDA, "--export", tmp_path / "kept")
    flags = shlex.split(result.stdout)[4:]
    bazel = bazel_in(tmp_path / "kept")
    (again,) = bazel.outputs("//:wheel", *flags)
    assert (again.name, codes(again)) == (wheel.name, codes(wheel))
    assert zipfile.ZipFile(again).namelist() == zipfile.ZipFile(wheel).namelist()
    assert canary.requirements(again) == canary.requirements(wheel)
    assert b"a b c\0" in zipfile.ZipFile(again).read("tiny/_C.cpython-312-x86_64-linux-gnu.so")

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
    assert not (tmp_path / "dist").exists()


def test_an_edit_compiles_only_what_has_read_the_file(built, tmp_path):
    source = shutil.copytree(built[0], tmp_path / "source")
    with (source / "csrc/kernel.cu").open("a") as kernel:
        kernel.write("__global__ void more() {}\n")
    assert "0 of 1 C++ files and 1 of 1 CUDA files" in build(source, *CUDA, "-o", tmp_path)[1]


def test_a_plan_compiles_no_cuda_file_and_names_the_users_files(tmp_path):
    fresh = f'#define ANSWER 42\nstatic const char* salt = "{uuid.uuid4()}";\n'
    change = "macros.append(('MODE', os.environ['MODE']))"
    source = projects.write(tmp_path / "source", change, **{"include/answer.h": fresh})
    more = ["--env=MODE=fast", "--nvcc-flag=-DMORE", "--cxx-flag=-DHOST"]
    result = projects.wheel(source, *CUDA, *more, f"--plan={tmp_path}/plan.json")
    assert "linux-gnu.so: 1 C++ and 1 CUDA files for 8.0\n" in result.stdout, result.stderr
    assert "Still to compile: 1 files: about" in result.stdout
    kernel, module = json.loads((tmp_path / "plan.json").read_text())
    assert (kernel["file"], module["file"]) == tuple(map(str, sorted(source.glob("csrc/*"))))
    assert {"-DMODE=fast", "-DMORE"} <= set(kernel["arguments"]) and "-DHOST" in module["arguments"]


def test_a_kernel_that_does_not_compile_is_named_with_its_line(tmp_path):
    files = {"csrc/kernel.cu": "\n__global__ void fill() { undeclared(); }\n"}
    said = projects.refusal(projects.write(tmp_path / "source", **files), *CUDA)
    assert 'failed:\n  csrc/kernel.cu(2): error: identifier "undeclared" is undefined' in said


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
