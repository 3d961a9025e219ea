"""`wheel` with no torch or with a torch's file, as PyTorch and its extensions need."""

import pytest

from support import canary, torches
from support.consumers import environment
from support.packages import tree
from support.projects import CPU, binaries, build, evaluate, plain, refusal

CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(tiny NONE)
option(USE_EXTRA "" OFF)
set(USE_EXTRA $ENV{USE_EXTRA})
find_path(EXTRA mkl_version.h PATH_SUFFIXES include)
if(NOT EXTRA)
  set(USE_EXTRA OFF)
endif()
"""


@pytest.fixture
def active(tmp_path):
    """An environment with a torch for CUDA 12."""
    site = environment(tmp_path / "env").parents[1] / "lib/python3.12/site-packages"
    (site / "torch-2.6.0.dist-info").mkdir()
    (site / "torch").symlink_to(tree("torch-2.6") / "torch")
    return {"VIRTUAL_ENV": tmp_path / "env"}


def test_only_a_build_that_uses_the_active_torch_requires_it(tmp_path, active):
    for change, version, wanted in (
        ("", "1.0+cpu", []),
        ("import torch", "1.0+cpu.torch2.6", ["torch==2.6.0"]),
    ):
        built, _ = build(plain(tmp_path / "source", change), "--cuda=cpu", **active)
        assert (built.name.split("-")[1], canary.requirements(built)) == (version, wanted)
    assert "The project needs torch" in refusal(tmp_path / "source", "--cuda=13.0", **active)


def test_a_plain_cuda_package_requires_nvidias_wheels(tmp_path):
    change = """
    module.include_dirs = [os.environ["CUDA_HOME"] + "/include"]
    module.libraries = ["cudart"]
    """
    value = "#include <cuda_runtime_api.h>\n#define VALUE cudaGetLastError()\n"
    empty = environment(tmp_path / "env").parents[1]
    source = plain(tmp_path / "source", change, {"value.h": value})
    built, _ = build(source, "--cuda=12.1", VIRTUAL_ENV=empty)
    assert built.name.startswith("tiny-1.0+cu121-")
    (line,) = canary.requirements(built)
    assert line.startswith("nvidia-cuda-runtime-cu12==12.1.")
    (binary,) = binaries(built).values()
    assert "$ORIGIN/../nvidia/cuda_runtime/lib" in binary.rpath


def test_a_feature_that_cmake_turns_off_fails_the_build(tmp_path):
    change = "subprocess.check_call(['cmake', '-B', 'made', '-G', 'Ninja', '.'])"
    source = plain(tmp_path / "source", change, {"CMakeLists.txt": CMAKE})
    assert "You asked for USE_EXTRA" in refusal(source, *CPU, "--env=USE_EXTRA=1")
    build(source, *CPU, "--env=USE_EXTRA=0")
    build(source, *CPU, "--env=USE_EXTRA=1", "--with=mkl-include==2024.2.2")


def test_a_torchs_file_is_read_again_after_it_has_changed(tmp_path):
    change = "import torch; module.include_dirs = [torch.__path__[0] + '/include']"
    source = plain(tmp_path / "source", change, {"value.h": "#include <ATen/ATen.h>"})
    (tmp_path / "My Torch").mkdir()
    for value in "12":
        own = {"torch/include/ATen/ATen.h": f"#define VALUE {value}"}
        own["torch/version.py"] = "cuda = None"
        own["torch/torch_version.py"] = "__version__ = '2.6.0+mine'"
        file = torches.torch_wheel(tmp_path / "My Torch", "2.6.0+mine", files=torches.FILES | own)
        built, _ = build(source, f"--torch={file}", "--cuda=cpu", "--python=3.12")
        assert (evaluate(built), canary.requirements(built)) == (value, ["torch==2.6.0+mine"])
