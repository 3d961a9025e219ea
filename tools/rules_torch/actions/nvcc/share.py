"""Lets related architectures share one run of cicc's front end, and of its optimizer.

Usage: share sources CANDIDATES UNEQUAL (CODE SOURCE OUTPUT)...
       share stub OLDEST NEWEST OUTPUT
       share before (CODE DIGEST BITCODE OUTPUT)...
       share after (CODE DIGEST PTX OUTPUT)...

The architectures go from old to new, and a CODE is such as `sm_86`. One with an older twin gives a
program an empty file, gets an empty one back, and then takes what the twin has got.
The first has no OUTPUT. CANDIDATES is from `mark`, and UNEQUAL and DIGEST are from `prune`.
"""

import itertools
import re
import shutil
import sys
from pathlib import Path

# Given a kernel's launch bounds, the optimizer saves registers until a multiprocessor holds as many
# blocks as it can. That is 32 for the other architectures.
_MOST_BLOCKS = {"sm_86": 16, "sm_88": 16, "sm_89": 24}


def twins_key(digest: str, code: str) -> str:
    """Return what is equal for related architectures that get equal PTX from the optimizer."""
    if digest.endswith(" bounded"):
        return f"{digest} {_MOST_BLOCKS.get(code, 32)}"
    return digest or code


def retargeted(ptx: bytes, code: str) -> bytes:
    return re.sub(rb"(?m)^\.target \w+", b".target " + code.encode(), ptx, count=1)


def sources(candidates: str, unequal: str, *words: str) -> None:
    possible, reached = (Path(file).read_text().split() for file in (candidates, unequal))
    for code, source, output in itertools.batched(words, 3):
        is_twin = code in possible and not {code, "all"}.intersection(reached)
        Path(output).write_bytes(b"" if is_twin else Path(source).read_bytes())


def stub(oldest: str, newest: str, output: str) -> None:
    shutil.copyfile(newest if Path(newest).stat().st_size else oldest, output)


def _around_optimizer(is_after: bool, *words: str) -> None:
    rows = list(itertools.batched(words, 4))
    oldest: dict[str, str] = {}
    for code, digest, source, output in rows:
        own, key = source, Path(digest).read_text()
        if key == "oldest":
            own, key = source if is_after else rows[0][2], Path(rows[0][1]).read_text()
        twin = oldest.setdefault(twins_key(key, code), source)
        if not output:
            continue
        if twin == source:
            content = Path(own).read_bytes()
        else:
            content = retargeted(Path(twin).read_bytes(), code) if is_after else b""
        Path(output).write_bytes(content)


def main() -> None:
    step, *words = sys.argv[1:]
    if step == "sources":
        sources(*words)
    elif step == "stub":
        stub(*words)
    else:
        _around_optimizer(step == "after", *words)


if __name__ == "__main__":
    main()
