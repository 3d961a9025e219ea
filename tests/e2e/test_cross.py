"""Windows and aarch64. The tests that run Windows programs need Debian's wine."""

import shutil
import sys
import zipfile

import pytest
import rattler

from rules_torch.audit import report
from support import arm, canary, consumers
from support.consumers import built, run
from support.packages import tree

PLATFORMS = ["aarch64", "windows"]
ARM_CUDA = ["--config=aarch64", "--config=cu130", "--config=sm90"]
PROGRAM = """\
#include <canary/canary.h>
#include <cstdio>
int main() { std::printf("%g", canary::sparse_product({0, 2}, {0, 1}, {2, 3}, {4, 5})[0]); }
"""


@pytest.fixture(scope="module")
def wheels(bazel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    return {c: built(bazel, folder, canary.WHEEL, f"--config={c}") for c in ["cpu", *PLATFORMS]}


def test_the_wheels_of_one_version_have_identical_requirements(wheels):
    assert [wheel.name for wheel in wheels.values()] == [
        "canary-1.0.0+cpu-cp312-cp312-manylinux_2_28_x86_64.whl",
        "canary-1.0.0+cpu-cp312-cp312-manylinux_2_28_aarch64.whl",
        "canary-1.0.0+cpu-cp313-cp313-win_amd64.whl",
    ]
    for wheel in wheels.values():
        assert canary.requirements(wheel) == ['mkl==2024.2.2; platform_system == "Windows"']


@pytest.mark.parametrize("config", ["cpu", "windows"])
def test_with_shared_mkl_each_wheel_lists_both_platforms_needs(bazel, tmp_path, config):
    target = "//tests/e2e/parcel:shared_mkl_wheel"
    assert canary.requirements(
        built(bazel, tmp_path, target, f"--config={config}", "--mkl=shared")
    ) == [
        'mkl==2024.2.2; platform_system == "Linux" and platform_machine == "x86_64"',
        'mkl==2024.2.2; platform_system == "Windows"',
    ]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--config=windows", "--config=cu121"], "nvcc needs MSVC"),
        (["--config=windows", "--mkl=static"], "Use --mkl=shared"),
        (["--config=windows", "--python=3.10"], "Use --python=3.13"),
        (["--config=aarch64", "--config=cu121"], "Use --config=cu130"),
        (["--config=aarch64", "--mkl=shared"], "OpenBLAS takes its place"),
    ],
)
def test_what_cannot_work_is_refused_at_analysis(bazel, flags, says):
    assert says in bazel.fails("build", "--nobuild", "//examples/canary:parallel_sum", *flags)


@pytest.mark.full
@pytest.mark.parametrize("config", PLATFORMS)
def test_another_checkout_gives_the_same_bytes(wheels, bazel_in, checkout, config):
    (wheel,) = bazel_in(checkout).outputs(canary.WHEEL, f"--config={config}", "--disk_cache=")
    assert wheel.read_bytes() == wheels[config].read_bytes()


def test_the_aarch64_wheel_computes_under_qemu(wheels, tmp_path):
    zipfile.ZipFile(wheels["aarch64"]).extractall(tmp_path)
    found = canary.report(arm.python("-m", "canary", cwd=tmp_path))
    assert (found["OpenMP"][1], found["OpenBLAS"][1]) == ("ok", "ok")


@pytest.mark.parametrize("flag", ["--cudart=shared", "--cudart=static", "--stock_nvcc=true"])
def test_on_arm_char_is_unsigned_in_kernels_as_on_the_host(bazel, tmp_path, flag):
    (program,) = bazel.outputs("//tests/gpu:arm", *ARM_CUDA, flag)
    tools = tree("cu130-toolkit") / "bin"
    assert "123456ff" in run(tools / "cuobjdump", "-sass", program, PATH=tools)
    # The stub, which answers 34, lies beside the program under a name that hides no real driver.
    (stub,) = program.parent.glob("arm.libs/libcuda.so*")
    assert stub.name == "libcuda.so"
    (tmp_path / "libcuda.so.1").symlink_to(stub)
    assert arm.on_arm(program, libraries=[tmp_path]) == "123456ff cudaSuccess 34"


def test_a_cuda_extension_for_arm_passes_the_audit(bazel):
    (wheel,) = bazel.outputs("//examples/extension:wheel", "--torch=2.13", *ARM_CUDA)
    assert wheel.name == "swish-1.0+cu130.torch2.13-cp312-cp312-manylinux_2_28_aarch64.whl"
    assert canary.requirements(wheel) == ["torch==2.13.0"]
    (audit,) = report.audit([wheel], report.Options())
    assert (audit.sound, audit.gpu_codes) == (True, ("sm_90",))


@pytest.mark.full
def test_a_cuda_extension_computes_on_the_cpu_beside_arms_torch(bazel, tmp_path):
    (wheel,) = bazel.outputs("//examples/extension:wheel", "--torch=2.13", *ARM_CUDA)
    script = "import torch, swish.__main__ as swish; swish.check('cpu', torch.float32)"
    assert "match torch 2.13" in arm.beside_torch(script, tmp_path, wheel)
    shutil.rmtree(tmp_path / "site")


@pytest.mark.full
def test_the_cuda_wheels_of_one_version_have_identical_requirements(bazel, tmp_path):
    cross = built(bazel, tmp_path, canary.WHEEL, *ARM_CUDA)
    native = built(bazel, tmp_path, canary.WHEEL, *ARM_CUDA[1:])
    assert canary.requirements(cross) == canary.requirements(native)
    assert 'nvidia-cuda-runtime==13.0.96; platform_system == "Linux"' in canary.requirements(cross)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    program = shutil.which("wine") or pytest.skip("wine is not installed")
    settings = {"WINEPREFIX": tmp_path_factory.mktemp("wine"), "WINEDEBUG": "-all"}
    settings |= {"WINEDLLOVERRIDES": "mscoree,mshtml=", "PYTHONDONTWRITEBYTECODE": "1"}
    settings["KMP_AFFINITY"] = "disabled"  # wine 8 lacks the NUMA calls of Intel's OpenMP.
    run(program, "winecfg", "-v", "win10", **settings)
    yield lambda *command, **more: run(program, *command, **settings, **more)
    run("wineserver", "--wait", **settings)
    shutil.rmtree(settings["WINEPREFIX"])


@pytest.fixture(scope="module")
def windows_python(tmp_path_factory):
    """The pinned Python, with the DLLs of its standard library where it finds them."""
    home = tmp_path_factory.mktemp("python") / "python"
    shutil.copytree(
        tree("python-3.13-windows"), home, ignore=shutil.ignore_patterns("*.pdb", "api-*", "ucrt*")
    )
    shutil.copytree(home / "Library/bin", home / "DLLs", dirs_exist_ok=True)
    # wine 8 lacks these two, and the standard library does without them.
    without = "import _winapi, sys\ndel _winapi.CopyFile2\nsys.modules['_wmi'] = None\n"
    (home / "Lib/sitecustomize.py").write_text(without)
    return home / "python.exe"


@pytest.mark.full
def test_windows_pip_installs_the_wheel_with_the_real_mkl(wheels, wine, windows_python, tmp_path):
    index = tmp_path / "index"
    platform = ["--platform=win_amd64", "--only-binary=:all:", "--python-version=3.13"]
    run(sys.executable, "-m", "pip", "download", *platform, "-d", index, "mkl==2024.2.2")
    install = [tree("pypi-dev") / "pip", "install", "--no-compile", "--no-index", "-f", index]
    wine(windows_python, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/Scripts/python.exe"

    wine(python, *install, "--no-deps", wheels["windows"])
    with pytest.raises(AssertionError, match='pip install "mkl=='):
        wine(python, "-c", "import canary")

    wine(python, *install, wheels["windows"])
    assert canary.report(wine(python, "-m", "canary"))["MKL"] == ("2024.2", "ok")

    user = {"PYTHONUSERBASE": f"Z:{tmp_path}/user"}
    wine(windows_python, *install, "--user", wheels["windows"], **user)
    assert canary.report(wine(windows_python, "-m", "canary", **user))["MKL"] == ("2024.2", "ok")


@pytest.mark.full
def test_a_windows_program_runs_with_only_the_archives_dlls(bazel, wine, tmp_path):
    archive = built(bazel, tmp_path, "//examples/canary:archive", "--config=windows")
    top = consumers.unpack_and_move(archive, tmp_path)
    (tmp_path / "main.cc").write_text(PROGRAM)
    compiler = tree("gcc-14-windows") / "bin/x86_64-w64-mingw32-g++"
    program = top / "lib/user.exe"
    run(
        compiler, tmp_path / "main.cc", f"-I{top}/include", top / "lib/libcanary.dll", "-o", program
    )
    assert wine(program) == "23"


def test_the_windows_conda_package_depends_on_condas_mkl(bazel, tmp_path):
    package = built(bazel, tmp_path, "//examples/canary:conda", "--config=windows")
    index = rattler.IndexJson.from_package_archive(package)
    assert index.subdir == "win-64"
    assert "mkl >=2024.2.2,<2025" in index.depends
