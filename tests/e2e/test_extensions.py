"""The example extensions beside the official torch 2.6.0, which pip downloads with its CUDA."""

import re
import shutil
import sys
import zipfile

import pytest

from rules_torch.audit import report
from support import ROOT, canary, consumers, workspaces
from support.consumers import built, run

pytestmark = pytest.mark.full

TORCH_SCATTER = "69b3aa435f2424ac6a1bfb6ff702da6eb73b33ca0db38fb26989c74159258e47"
SCATTER = """
import torch, torch_scatter as s
values, index = torch.tensor([2.0, 5.0, 4.0]), torch.tensor([0, 0, 1])
print(
    s.scatter_max(values, index)[0].tolist(),
    s.segment_min_coo(values, index)[0].tolist(),
    s.segment_sum_csr(values, torch.tensor([0, 2, 3])).tolist(),
)
"""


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
    assert consumers.torchvision_tests_passed(python, tmp_path) > 500


def test_torchvisions_cuda_build_holds_exactly_its_torchs_architectures(bazel, tmp_path):
    wheel = built(bazel, tmp_path, "//examples/torchvision:wheel", "--config=cu121")
    (audit,) = report.audit([wheel], report.Options())
    assert set(audit.gpu_codes) == {f"sm_{number}" for number in (50, 60, 70, 75, 80, 86, 90)}


def test_torch_scatter_builds_from_its_sdist_in_another_workspace(python, bazel_in, tmp_path):
    # Its setup.py imports torch even to give its name, so pip runs it beside torch.
    (tmp_path / "pin.txt").write_text(f"torch_scatter==2.1.2 --hash=sha256:{TORCH_SCATTER}")
    download = ["download", "--no-deps", "--no-build-isolation", "--no-binary=torch_scatter"]
    run(sys.executable, "-m", "pip", "--python", python, *download, "-r", "pin.txt", cwd=tmp_path)
    shutil.unpack_archive(tmp_path / "torch_scatter-2.1.2.tar.gz", tmp_path, filter="data")
    folder = tmp_path / "torch_scatter-2.1.2"
    shutil.copyfile(ROOT / "tests/e2e/torch_scatter.BUILD", folder / "BUILD.bazel")
    (folder / "WORKSPACE").write_text(
        f'local_repository(name = "rules_torch", path = "{ROOT}")\n{workspaces.SETUP}'
    )
    bazel = bazel_in(folder)
    workspaces.import_configs(bazel, "--noenable_bzlmod")
    wheel = built(bazel, tmp_path / "dist", "//:wheel", "--noenable_bzlmod")
    consumers.pip_install(python, "--no-index", wheel)
    assert run(python, "-I", "-c", SCATTER) == "[5.0, 4.0] [2.0, 4.0] [7.0, 4.0]\n"
