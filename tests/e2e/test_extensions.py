"""The example extensions beside the official torch 2.6.0, which pip downloads with its CUDA."""

import re
import shutil
import zipfile

import pytest

from rules_torch.audit import report
from support import canary, consumers
from support.consumers import built, run
from support.packages import tree

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    python = consumers.environment(tmp_path_factory.mktemp("torch") / "env")
    consumers.pip_install(python, "torch==2.6.0", "numpy", "pillow", "pytest", "expecttest")
    return python


def test_the_example_gives_right_values_and_gradients(bazel, python, tmp_path):
    wheel = built(bazel, tmp_path, "//examples/extension:wheel")
    assert canary.requirements(wheel) == ["torch==2.6.0"]
    assert not [
        name for name in zipfile.ZipFile(wheel).namelist() if re.search("libc10|libtorch", name)
    ]
    consumers.pip_install(python, "--no-index", wheel)
    assert run(python, "-m", "swish").count("forward and backward match") >= 2


def test_a_cuda_build_holds_exactly_its_torchs_architectures(bazel, tmp_path):
    wheel = built(bazel, tmp_path, "//examples/extension:wheel", "--config=cu130")
    assert canary.requirements(wheel) == ["torch==2.11.0"]
    (audit,) = report.audit([wheel], report.Options())
    assert set(audit.gpu_codes) == {f"sm_{number}" for number in (75, 80, 86, 90, 100, 120)}


def test_torchvisions_own_operator_tests_pass(bazel, python, tmp_path):
    consumers.pip_install(
        python, "--no-index", built(bazel, tmp_path, "//examples/torchvision:wheel")
    )
    tests = shutil.copytree(tree("torchvision") / "test", tmp_path / "test")
    chosen = ["test_ops.py", "-q", "-k", "not cuda and not mps and not compile and not opcheck"]
    assert re.search(r"\d{3,} passed", run(python, "-m", "pytest", *chosen, cwd=tests))
