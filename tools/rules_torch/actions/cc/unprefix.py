"""Writes aarch64 assembly that gives a library's prefixed functions their usual names, privately.

Usage: unprefix PREFIX LIBRARY OUTPUT
"""

import re
import sys
from pathlib import Path

# Each has a section of its own, so the linker keeps only those that are called.
_JUMP = """\
.section .text.{name},"ax"
.balign 4
.globl {name}
.hidden {name}
.type {name},%function
{name}: b {prefix}{name}
"""


def jumps(prefix: str, library: bytes) -> str:
    """Return a jump for each name with the prefix in the library's string tables."""
    pattern = rb"(?<=\0)" + re.escape(prefix.encode()) + rb"(\w+)(?=\0)"
    names = sorted({name.decode() for name in re.findall(pattern, library)})
    text = "".join(_JUMP.format(name=name, prefix=prefix) for name in names)
    return text + '.section .note.GNU-stack,"",%progbits\n'


def main() -> None:
    prefix, library, output = sys.argv[1:]
    Path(output).write_text(jumps(prefix, Path(library).read_bytes()), encoding="ascii")


if __name__ == "__main__":
    main()
