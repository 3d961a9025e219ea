"""Runs the programs of this folder, where there is a GPU."""

import subprocess

import pytest

NO_GPU = 77
SLOW = [pytest.param(name, marks=pytest.mark.full) for name in ("all_reduce", "attention", "magma")]


@pytest.mark.parametrize("program", ["kernels", "rdc", *SLOW])
def test_kernels_give_right_results(bazel, program):
    flags = ["--config=cu121", "--cudart=static", "--nccl=static", "--cuda_archs=8.0;9.0"]
    (file,) = bazel.outputs(f"//tests/gpu:{program}", *flags)
    result = subprocess.run([file], capture_output=True, text=True)
    if result.returncode == NO_GPU:
        pytest.skip(result.stdout.strip())
    assert result.returncode == 0, result.stdout
