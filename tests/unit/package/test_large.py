"""Packing a tree that is larger than both the memory bound and plain zip's limits."""

import pickle
import subprocess
import sys
import zipfile

import pytest

from rules_torch.package.description import Files
from support import ROOT, packages

PACK = """
import pathlib, pickle, sys
from support import packages
packages.build(pathlib.Path(sys.argv[1]), pickle.load(sys.stdin.buffer))
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


@pytest.mark.full
@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_five_gigabytes_are_packed_and_audited_in_under_one(tmp_path, format):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(5_000_000_000)
    files = Files("//demo:large", "native", {str(tmp_path / "large"): "large"})
    result = subprocess.run(
        [sys.executable, "-c", PACK, tmp_path / "out"],
        input=pickle.dumps(packages.description(format, files=(files,))),
        env={"PYTHONPATH": f"{ROOT}/tools:{ROOT}/tests"},
        stdout=subprocess.PIPE,
        check=True,
    )
    print(f"peak memory: {int(result.stdout) / 1000:.0f} MB")
    assert int(result.stdout) < 1_000_000
    for wheel in (tmp_path / "out").glob("*.whl"):
        assert zipfile.ZipFile(wheel).getinfo("demo/large").file_size == 5_000_000_000
