"""Lets related architectures whose bitcode is equal share one run of the optimizer.

Usage: share before (CODE DIGEST BITCODE OUTPUT)...
       share after (CODE DIGEST PTX OUTPUT)...

The architectures go from old to new, and a CODE is such as `sm_86`. Before the optimizer, one with
an older twin gets no bitcode. After it, that one gets its twin's PTX. The first has no OUTPUT.
"""

import itertools
import re
import sys
from pathlib import Path


def retargeted(ptx: bytes, code: str) -> bytes:
    return re.sub(rb"(?m)^\.target \w+", b".target " + code.encode(), ptx, count=1)


def main() -> None:
    step, *words = sys.argv[1:]
    oldest: dict[str, str] = {}
    for code, digest, source, output in itertools.batched(words, 4):
        twin = oldest.setdefault(Path(digest).read_text() or code, source)
        if not output:
            continue
        if twin == source:
            content = Path(source).read_bytes()
        else:
            content = retargeted(Path(twin).read_bytes(), code) if step == "after" else b""
        Path(output).write_bytes(content)


if __name__ == "__main__":
    main()
