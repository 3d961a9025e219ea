"""Runs nvcc itself, for a device link or a stock compile.

Usage: driver NVCC [ARGUMENT...]
"""

import sys

from rules_torch.actions.nvcc.unit import run_command

if __name__ == "__main__":
    run_command(sys.argv[1:])
