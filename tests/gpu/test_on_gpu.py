"""Runs the programs of this folder, where there is a GPU."""

import subprocess

import pytest

NO_GPU = 77
SLOW = [pytest.param(name, marks=pytest.mark.full) for name in ("all_reduce", "magma")]


def run(bazel, program):
    flags = ["--config=cu121", "--cudart=static", "--nccl=static", "--cuda_archs=8.0;9.0"]
    (file,) = bazel.outputs(f"//tests/gpu:{program}", *flags)
    result = subprocess.run([file], capture_output=True, text=True)
    if result.returncode == NO_GPU:
        pytest.skip(result.stdout.strip())
    return result


@pytest.mark.parametrize("program", ["kernels", "rdc", *SLOW])
def test_kernels_give_right_results(bazel, program):
    result = run(bazel, program)
    assert result.returncode == 0, result.stdout


@pytest.mark.full
@pytest.mark.parametrize("program", ["flash_attention", "mem_eff_attention", "sort"])
def test_pytorchs_kernels_give_right_results(bazel, program):
    run(bazel, "kernels")  # Without a GPU this skips, and saves hours of compiling.
    result = run(bazel, program)
    assert result.returncode == 0, result.stdout
