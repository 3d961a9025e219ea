"""PyTorch's wheels, each installed by pip into a new environment.

Set RULES_TORCH_WHEEL to a wheel for Python 3.12 to test that one in place of the CPU wheel.
"""

import os
import shutil
from pathlib import Path

import pytest

from rules_torch.audit import report
from support import consumers, pytorch
from support.packages import tree

pytestmark = pytest.mark.full


class Installed:
    def __init__(self, wheel, folder):
        self.wheel = wheel
        self.python = consumers.environment(folder / "env")
        consumers.pip_install(self.python, wheel, "numpy", "onnx", "ninja")

    def __call__(self, program, *arguments):
        return pytorch.result_of(self.python, program, *arguments)


@pytest.fixture(scope="module")
def cpu(bazel, tmp_path_factory):
    folder, named = tmp_path_factory.mktemp("cpu"), os.environ.get("RULES_TORCH_WHEEL")
    wheel = Path(named).absolute() if named else pytorch.package(bazel, folder, "//:wheel")
    return Installed(wheel, folder)


@pytest.fixture(scope="module")
def cu121(bazel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cu121")
    return Installed(pytorch.package(bazel, folder, "//:wheel", *pytorch.CUDA), folder)


@pytest.fixture(params=["cpu", "cu121"])
def run(request):
    return request.getfixturevalue(request.param)


def test_a_convolutional_net_learns(run):
    result = run("train.py")
    assert result["last_loss"] < result["first_loss"] / 5
    assert result["accuracy"] > 0.9


def test_two_processes_all_reduce_over_gloo(run):
    assert run("all_reduce.py") == [[3.0, 30.0], [3.0, 30.0]]


def test_each_library_gives_right_numbers(run):
    errors = run("libraries.py")
    assert len(errors) >= 10
    assert {name: error for name, error in errors.items() if not error < 1e-6} == {}


def test_cpp_extension_builds_against_the_cpu_wheel(cpu, tmp_path):
    if not shutil.which("c++"):
        pytest.skip("torch.utils.cpp_extension needs the machine's c++")
    assert cpu("extension.py", tmp_path) == [2.0, 4.0]


def test_the_cu121_wheel_loads_every_library_and_knows_its_versions(cu121):
    stubs = tree("cu121-toolkit") / "targets/x86_64-linux/lib/stubs"
    facts = cu121("cuda_facts.py", stubs / "libcuda.so")
    assert {"libtorch_cuda.so", "libtorch_cuda_linalg.so"} <= set(facts.pop("loaded"))
    assert facts == {
        "cuda": "12.1",
        "cudnn": 90100,
        "magma": True,
        "nccl": [2, 21, 5],
        "extension_flags": ["-gencode=arch=compute_90,code=sm_90"],
    }
    (audit,) = report.audit([cu121.wheel], report.Options())
    assert (audit.sound, set(audit.gpu_codes)) == (True, {"sm_90", "sm_90a"})


def test_torchvision_works_beside_the_cpu_wheel(cpu, bazel, tmp_path):
    wheel = pytorch.package(bazel, tmp_path, "//examples/torchvision:wheel", "--torch=source")
    consumers.pip_install(cpu.python, wheel, "pytest", "expecttest")
    assert consumers.torchvision_tests_passed(cpu.python, tmp_path) > 500


def test_the_cu121_wheel_works_without_distributed(bazel, tmp_path):
    flags = [*pytorch.CUDA, "--distributed=false"]
    run = Installed(pytorch.package(bazel, tmp_path, "//:wheel", *flags), tmp_path)
    code = "import torch; print(torch.distributed.is_available(), torch.version.cuda)"
    assert consumers.run(run.python, "-I", "-c", code).split() == ["False", "12.1"]
    assert not list(tmp_path.glob("env/lib/*/site-packages/nvidia/nccl"))
    assert run("train.py")["accuracy"] > 0.9
