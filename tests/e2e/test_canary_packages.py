"""The canary's wheel, archive and conda package, as their users meet them."""

import json
import re
import zipfile
from pathlib import Path

import pytest

from rules_torch.audit import report
from support import consumers
from support.consumers import built, run
from support.packages import library, tree

CANARY = "//examples/canary"
CUDA = ("--config=cu121", "--config=sm90")
PROGRAM = """\
#include <canary/canary.h>
#include <cstdio>
int main() {
  std::printf("%g %g %s", canary::parallel_sum({1, 2, 3}),
              canary::sparse_product({0, 2}, {0, 1}, {2, 3}, {4, 5})[0],
              canary::cuda_version().c_str());
}
"""
MAPS = "print(open('/proc/self/maps').read())"


def loaded(maps, pattern):
    return sorted(set(re.findall(rf"/\S*/(?:{pattern})[^/\s]*$", maps, re.MULTILINE)))


def assert_right_numbers(output):
    assert re.search(r"OpenMP .* ok\nMKL .* ok\n", output), output


@pytest.fixture(scope="module")
def python(bazel, tmp_path_factory):
    """An environment with the CPU wheel."""
    folder = tmp_path_factory.mktemp("cpu")
    python = consumers.environment(folder / "env")
    consumers.pip_install(python, "--no-index", built(bazel, folder, f"{CANARY}:wheel"))
    return python


@pytest.fixture(scope="module")
def cuda_wheel(bazel, tmp_path_factory):
    return built(bazel, tmp_path_factory.mktemp("cuda"), f"{CANARY}:wheel", *CUDA)


def test_the_wheel_installs_and_computes(python):
    assert_right_numbers(run(python.with_name("canary")))


@pytest.mark.parametrize("imports", ["numpy, canary", "canary, numpy"])
def test_mkl_shares_the_one_openmp_runtime(python, imports):
    code = f"import {imports}, canary.__main__ as checks; checks.main(); {MAPS}"
    output = run(python, "-c", code, PYTHONPATH=tree("pypi-dev"))
    assert_right_numbers(output)
    (runtime,) = loaded(output, "libgomp|libi?omp")
    assert runtime.endswith("/canary/lib/libgomp.so.1")


def test_an_openmp_runtime_that_is_already_loaded_is_the_only_one(python):
    other = tree("libgomp") / "lib/libgomp.so"
    maps = run(python, "-c", f"import ctypes; ctypes.CDLL('{other}'); import canary; {MAPS}")
    assert loaded(maps, "libgomp") == [str(other.resolve())]


def test_the_cuda_wheel_requires_its_libraries_and_holds_its_architecture(cuda_wheel):
    (result,) = report.audit([cuda_wheel], report.Options())
    assert (result.sound, result.gpu_codes) == (True, ("sm_90",))
    metadata = zipfile.ZipFile(cuda_wheel).read("canary-1.0.0+cu121.dist-info/METADATA").decode()
    marker = 'platform_system == "Linux" and platform_machine == "x86_64"'
    assert f"Requires-Dist: nvidia-cudnn-cu12==9.1.0.70; {marker}\n" in metadata
    assert "third_party/mkl-static/" in metadata


def test_decoys_on_ld_library_path_lose(cuda_wheel, tmp_path):
    python = consumers.environment(tmp_path / "env")
    consumers.pip_install(python, "--no-index", "--no-deps", cuda_wheel)
    # The store holds the very wheels that it requires, unpacked.
    nvidia = tmp_path / "env/lib/python3.12/site-packages/nvidia"
    nvidia.mkdir()
    for name in ("cublas", "cudart", "cudnn", "nccl", "nvrtc"):
        for folder in tree(f"cu121-{name}").glob("nvidia/*/lib"):
            (nvidia / folder.parent.name).symlink_to(folder.parent)
    names = ["cublas.so.12", "cublasLt.so.12", "cudart.so.12", "cudnn.so.9", "nccl.so.2"]
    for name in [*names, "gomp.so.1"]:
        library(tmp_path / "decoys" / f"lib{name}")
    code = f"import canary; print(canary.cuda_version(), canary.cudnn_version()); {MAPS}"
    output = run(python, "-c", code, LD_LIBRARY_PATH=tmp_path / "decoys")
    assert output.startswith("12.1 9.1.0")
    assert "/decoys/" not in output
    assert len(loaded(output, "|".join(f"lib{name}" for name in names))) == len(names)


@pytest.mark.full
def test_the_cuda_wheel_installs_with_its_requirements(cuda_wheel, tmp_path):
    python = consumers.environment(tmp_path / "env")
    consumers.pip_install(python, cuda_wheel)
    assert re.search(r"NCCL +2\.21\.5", run(python, "-m", "canary"))


def test_a_cmake_project_builds_against_the_moved_archive(bazel, tmp_path):
    top = consumers.unpack_and_move(built(bazel, tmp_path, f"{CANARY}:archive"), tmp_path)
    assert (top / "build-version").read_text() == "1.0.0+cpu\n"
    assert consumers.cmake_program(tmp_path / "user", PROGRAM, "Canary", top) == "6 23 "


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "flags", "cuda"),
    [("archive", ["--mkl=shared"], ""), ("archive", CUDA, "12.1"), ("static_archive", [], "")],
)
def test_the_archive_carries_the_vendors_libraries(bazel, tmp_path, target, flags, cuda):
    top = consumers.unpack_and_move(built(bazel, tmp_path, f"{CANARY}:{target}", *flags), tmp_path)
    assert consumers.cmake_program(tmp_path / "user", PROGRAM, "Canary", top) == f"6 23 {cuda}"


def test_cmake_exports_the_architectures_and_leaves_the_users_alone(bazel, tmp_path):
    archive = built(bazel, tmp_path, f"{CANARY}:archive_without_deps", *CUDA)
    top = consumers.unpack_and_move(archive, tmp_path)
    lists = (
        "project(user NONE)\nfind_package(Canary REQUIRED)\n"
        'message(STATUS "[${CANARY_CUDA_ARCH_LIST}|'
        '${CMAKE_CUDA_ARCHITECTURES}${CMAKE_CUDA_FLAGS}]")'
    )
    own = ("-DCANARY_CUDA_ARCH_LIST=7.5", "-DCMAKE_CUDA_ARCHITECTURES=75")
    assert "[9.0|]" in consumers.configure(tmp_path / "a", lists, top)
    assert "[7.5|75]" in consumers.configure(tmp_path / "b", lists, top, *own)
    assert "[8.0|]" in consumers.configure(tmp_path / "c", lists, top, CANARY_CUDA_ARCH_LIST="8.0")

    (tmp_path / "d").mkdir()
    (tmp_path / "d/kernel.cu").write_text("__global__ void kernel() {}\n")
    lists = (
        "project(user CXX CUDA)\nfind_package(Canary REQUIRED)\nadd_library(user kernel.cu)\n"
        "target_link_libraries(user PRIVATE canary)\n"
        'set_target_properties(user PROPERTIES CUDA_ARCHITECTURES "${CANARY_CUDA_ARCHITECTURES}")'
    )
    nvcc = f"-DCMAKE_CUDA_COMPILER={tree('cu121-toolkit')}/bin/nvcc"
    consumers.configure(tmp_path / "d", lists, top, nvcc, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    (compile,) = json.loads((tmp_path / "d/build/compile_commands.json").read_text())
    assert "arch=compute_90,code=[sm_90]" in compile["command"]


@pytest.mark.parametrize("mkl", ["static", pytest.param("shared", marks=pytest.mark.full)])
def test_micromamba_installs_from_a_local_channel(bazel, tmp_path, mkl):
    package = built(bazel, tmp_path, f"{CANARY}:conda", f"--mkl={mkl}")
    prefix = consumers.conda_environment(tmp_path, package)
    assert_right_numbers(run(prefix / "bin/canary"))
    (runtime,) = loaded(run(prefix / "bin/python", "-c", f"import canary; {MAPS}"), "libg?omp")
    assert Path(runtime).parent == (prefix / "lib").resolve()
