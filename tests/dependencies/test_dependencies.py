"""Runs the programs of this folder, which `bazel test //...` leaves out for their cost."""

import pytest

SKIPPED = 77
QUICK = ["cpuinfo", "sleef_avx2", "sleef_avx512f"]
SLOW = ["gloo", "onednn", "onnx", "tensorpipe", "xnnpack"]


@pytest.mark.parametrize("name", QUICK)
def test_quick_dependency_works(bazel, name):
    result = bazel("run", f"//tests/dependencies:{name}_test", check=False)
    if result.returncode == SKIPPED:
        pytest.skip(result.stdout.splitlines()[-1])
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.full
@pytest.mark.parametrize("name", SLOW)
def test_slow_dependency_works(bazel, name):
    bazel("test", f"//tests/dependencies:{name}_test")


@pytest.mark.full
def test_cuda_dependencies_are_analysed(bazel):
    targets = ["@rt_gloo//:gloo_cuda", "@rt_kineto//:kineto", "@rt_tensorpipe//:tensorpipe_cuda"]
    flags = ["--nobuild", "--config=cu121", "--config=sm90", "--nccl=static"]
    bazel("build", *flags, "//third_party/nccl", *targets)
