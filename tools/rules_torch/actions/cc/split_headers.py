"""Splits a preprocessed C++ file into the headers at its top, and the rest.

Usage: split_headers INPUT HEADERS REST PRECOMPILED

The rest loads the headers from PRECOMPILED. An edit below the includes leaves HEADERS as it was.
"""

import re
import sys
from pathlib import Path

from rules_torch.actions.cc.batch import pragmas

_PRAGMA = re.compile(rb"\n#pragma +(.*)")

# GCC writes `# LINE "FILE" 1` when it enters a file, and `# LINE "FILE" 2` when it returns to one.
_MARKER = re.compile(rb'^(# \d+ ".*")( [12])?(?: [34])*\n', re.MULTILINE)


def split(text: bytes, precompiled: bytes) -> tuple[bytes, bytes]:
    """Cut after the last include that comes before any of the file's own code or pragmas.

    Precompiled headers forget their pragmas, so the cut is never where one is in force.
    """
    markers = _MARKER.finditer(text)
    cut = first = next(markers)
    depth, position = 0, first.end()
    seen: list[str] = []
    scanned = 0
    for marker in markers:
        if depth == 0 and text[position : marker.start()].strip():
            break
        position = marker.end()
        depth += {b" 1": 1, b" 2": -1, None: 0}[marker[2]]
        if depth == 0 and marker[2]:
            seen += [each.decode("latin-1") for each in _PRAGMA.findall(text, scanned, position)]
            scanned = position
            if not pragmas.lasting(seen):
                cut = marker
    load = b'#pragma GCC pch_preprocess "%s"\n' % precompiled
    return text[: cut.end()], first[0] + load + cut[1] + b"\n" + text[cut.end() :]


def main() -> None:
    source, headers, rest, precompiled = sys.argv[1:]
    parts = split(Path(source).read_bytes(), precompiled.encode())
    for path, part in zip((headers, rest), parts, strict=True):
        Path(path).write_bytes(part)


if __name__ == "__main__":
    main()
