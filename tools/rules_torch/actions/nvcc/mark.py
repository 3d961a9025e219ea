"""Marks the functions of a preprocessed file that newer architectures may have in another form.

Usage: mark PLAN INPUT (CODE OTHER_INPUT)... OUTPUT CANDIDATES

A mark is an unused static variable, whose symbol names its function and the architectures. `prune`
drops it, and tells whether a kernel reaches that function. If none does, one run of the front end
serves these architectures too. CANDIDATES gets those for which the marks cover every difference.
PLAN is the optimizer's: if it leaves nothing to do, nothing is pruned, and so nothing is marked.
"""

import gc
import itertools
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rules_torch.actions.cc.trim.declarations import UnbalancedError
from rules_torch.actions.nvcc.differences import Differences, Source, TooDifferentError
from rules_torch.actions.nvcc.llvm import MARK
from rules_torch.actions.nvcc.unit import planned


def with_marks(content: bytes, bodies: Mapping[int, Sequence[str]]) -> bytes:
    pieces, done = [], 0
    for body, codes in sorted(bodies.items()):
        name = MARK + "_".join(codes).replace("sm_", "").encode()
        pieces += [content[done : body + 1], b"static char %b __attribute__((unused));" % name]
        done = body + 1
    return b"".join([*pieces, content[done:]])


def marked(content: bytes, others: Mapping[str, bytes]) -> tuple[bytes, list[str]]:
    """Return the marked file, and the candidates among `others`, which are by their codes."""
    bodies, candidates = defaultdict[int, list[str]](list), []
    try:
        own = Source(content)
        for code, other in others.items():
            try:
                found = Differences(own, Source(other)).bodies if other != content else set()
            except TooDifferentError:
                continue
            candidates.append(code)
            for body in found:
                bodies[body].append(code)
        return with_marks(content, bodies), candidates
    except UnbalancedError:
        return content, []


def main() -> None:
    gc.disable()
    plan, source, *pairs, output, listing = sys.argv[1:]
    content, candidates = Path(source).read_bytes(), list[str]()
    if planned(plan)["cicc"]:
        others = {code: Path(file).read_bytes() for code, file in itertools.batched(pairs, 2)}
        content, candidates = marked(content, others)
    Path(output).write_bytes(content)
    Path(listing).write_text(" ".join(candidates))


if __name__ == "__main__":
    main()
