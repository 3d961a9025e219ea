"""Writes batches: source files that include several others.

Usage: batch @FILE, where FILE holds `--batch`, the output and its members, one a line.
"""

import re
import sys
from collections.abc import Sequence

_MACRO = re.compile(rb"^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)", re.MULTILINE)


def include(path: str, source: bytes) -> str:
    """Return the lines that include a file, then put back each macro that it sets or unsets."""
    macros = sorted({name.decode() for name in _MACRO.findall(source)})
    return "".join(
        [f'#pragma push_macro("{macro}")\n' for macro in macros]
        + [f'#include "{path}"\n']
        + [f'#pragma pop_macro("{macro}")\n' for macro in macros]
    )


def write_batch(output: str, members: Sequence[str]) -> None:
    """Write the batch of these files."""
    with open(output, "w", encoding="utf-8") as batch:
        for member in members:
            with open(member, "rb") as source:
                batch.write(include(member, source.read()))


def main() -> None:
    with open(sys.argv[1].removeprefix("@"), encoding="utf-8") as arguments:
        for group in ("\n" + arguments.read()).split("\n--batch\n")[1:]:
            output, *members = group.splitlines()
            write_batch(output, members)


if __name__ == "__main__":
    main()
