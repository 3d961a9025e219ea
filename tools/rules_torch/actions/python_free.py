"""Checks that objects which were compiled with another Python's headers use nothing of Python.

Usage: python_free NM OUTPUT OBJECT...
"""

import re
import subprocess
import sys
from pathlib import Path

from rules_torch.errors import Error, run

_PYTHON = re.compile(r"^(_?Py[A-Z_]\S*|\S*8pybind11\S*) ", re.MULTILINE)


def first_use(nm: str, path: str) -> str | None:
    found = _PYTHON.search(subprocess.check_output([nm, "-P", "--quiet", path], text=True))
    return found[1] if found else None


def main() -> None:
    nm, output, *objects = sys.argv[1:]
    for path in objects:
        if found := first_use(nm, path):
            raise Error(
                f"{path} uses {found}, so it is right for one Python only. Leave out "
                "`cuda_python`, or move that code into a C++ file."
            )
    Path(output).touch()


if __name__ == "__main__":
    run(main)
