"""Packing a tree that is larger than both the memory bound and plain zip's limits."""

import pickle
import subprocess
import sys
import zipfile

import pytest

from rules_torch.actions.package.description import Files, Linked
from support import ROOT, packages

PACK = """
import pathlib, pickle, resource, sys
from support import packages
packages.build(pathlib.Path(sys.argv[1]), pickle.load(sys.stdin.buffer))
own = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(int(own) + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.full
@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_five_gigabytes_are_packed_and_audited_in_under_one(tmp_path, format):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(4_400_000_000)
    data = '.section .bulk,"a"\n.fill 300000000,4,1'
    binary = packages.library(
        tmp_path / "liblarge.so", packages.library(tmp_path / "libc.so.6"), text=data, ours=True
    )
    linked = Linked("//demo:library", "native", binary, "lib/liblarge.so")
    files = Files("//demo:large", "native", {str(tmp_path / "large"): "large"})
    result = subprocess.run(
        [sys.executable, "-c", PACK, tmp_path / "out"],
        input=pickle.dumps(packages.description(format, files=(files,), linked=(linked,))),
        env={"PYTHONPATH": f"{ROOT}/tools:{ROOT}/tests"},
        stdout=subprocess.PIPE,
        check=True,
    )
    print(f"peak memory: {int(result.stdout) / 1000:.0f} MB")
    assert int(result.stdout) < 1_000_000
    for wheel in (tmp_path / "out").glob("*.whl"):
        size = {each.filename: each.file_size for each in zipfile.ZipFile(wheel).infolist()}
        assert size["demo/large"] == 4_400_000_000
        assert size["demo/lib/liblarge.so"] > 1_200_000_000
