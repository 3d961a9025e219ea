"""Writes the files that a patch changes into another folder.

Usage: apply_patch PATCH SOURCE_FOLDER OUTPUT_FOLDER
"""

import sys
from pathlib import Path

from rules_torch.errors import run
from rules_torch.formats.patches import Patched


def main() -> None:
    patch, source, output = map(Path, sys.argv[1:])
    patched = Patched(source)
    patched.apply(patch, level=1)
    for name, content in patched.files.items():
        if content is not None:
            (output / name).write_bytes(content)


if __name__ == "__main__":
    run(main)
