"""Which of our Python files are inputs of a compile. An edit of one costs hours for PyTorch."""

import re

PINNED = {
    "cc/batch/__main__.py",
    "cc/batch/macros.py",
    "cc/batch/names.py",
    "cc/batch/plan.py",
    "cc/batch/pragmas.py",
    "cc/batch/trace.py",
    "cc/batch/twins.py",
    "cc/split_headers.py",
    "nvcc/assemble.py",
    "nvcc/bitstream.py",
    "nvcc/cicc_stages.py",
    "nvcc/device.py",
    "nvcc/driver.py",
    "nvcc/fatbin.py",
    "nvcc/host.py",
    "nvcc/llvm.py",
    "nvcc/optimize.py",
    "nvcc/plan.py",
    "nvcc/prune.py",
    "nvcc/ptx.py",
    "nvcc/share.py",
    "nvcc/unit.py",
}


def test_only_the_pinned_files_are_in_the_keys_of_compiles(bazel):
    query = 'mnemonic("Compile|Cuda.*|Pre.*|Split.*|StockNvcc", deps(//third_party/pytorch:sample))'
    flags = ["--config=cu121", "--config=sm80", "--config=sm90", "--noinclude_commandline"]
    ways = ["--editing=c10/core/Device.cpp", "--stock_nvcc=true"]
    said = "".join(bazel("aquery", query, *flags, way).stdout for way in ways)
    files = set(re.findall(r"tools/rules_torch/([\w/]+\.py)\b", said))
    assert files == {f"actions/{name}" for name in PINNED}
