"""libtorch and the conda package, as their users meet them."""

import json

import pytest

from support import ROOT, consumers, pytorch
from support.packages import tree

pytestmark = pytest.mark.full


@pytest.mark.parametrize("target", ["libtorch", "libtorch_static"])
def test_a_cpu_program_trains_and_loads_torchscript(bazel, tmp_path, target):
    top = consumers.unpack_and_move(pytorch.package(bazel, tmp_path, f"//:{target}"), tmp_path)
    source = (ROOT / "tests/e2e/pytorch/train.cc").read_text()
    assert consumers.cmake_program(tmp_path / "user", source, "Torch", top) == "32.00"


def test_a_cu121_project_gets_the_architectures_without_a_gpu(bazel, tmp_path):
    archive = pytorch.package(bazel, tmp_path, "//:libtorch", *pytorch.CUDA)
    top, user = consumers.unpack_and_move(archive, tmp_path), tmp_path / "user"
    user.mkdir()
    (user / "kernel.cu").write_text("#include <c10/cuda/CUDAStream.h>\n__global__ void k() {}\n")
    lists = (
        "project(user CXX CUDA)\nfind_package(Torch REQUIRED)\nadd_library(user kernel.cu)\n"
        'message(STATUS "[${TORCH_CUDA_ARCH_LIST}]")\ntarget_link_libraries(user PRIVATE torch)\n'
        'set_target_properties(user PROPERTIES CUDA_ARCHITECTURES "${TORCH_CUDA_ARCHITECTURES}")'
    )
    nvcc = f"-DCMAKE_CUDA_COMPILER={tree('cu121-toolkit')}/bin/nvcc"
    output = consumers.configure(user, lists, top, nvcc, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    assert "[9.0]" in output
    (compile,) = json.loads((user / "build/compile_commands.json").read_text())
    assert "arch=compute_90,code=[sm_90]" in compile["command"]


def test_micromamba_installs_the_cpu_package_and_it_trains(bazel, tmp_path):
    prefix = consumers.conda_environment(tmp_path, pytorch.package(bazel, tmp_path, "//:conda"))
    assert pytorch.result_of(prefix / "bin/python", "train.py")["accuracy"] > 0.9
