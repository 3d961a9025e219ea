"""Runs cudafe++, which turns a preprocessed CUDA file into plain C++ for the host.

Usage: host PLAN NAME INPUT OUTPUT
"""

import sys

from rules_torch.actions.nvcc.unit import run_phase, scratch_folder


def separate_host(plan: str, name: str, source: str, output: str) -> None:
    with scratch_folder(output, name) as scratch:
        values = {"input": source, "name": name, "output": output, "scratch": scratch}
        run_phase(plan, "cudafe++", values)


if __name__ == "__main__":
    separate_host(*sys.argv[1:])
