"""Makes GCC take all files to be of one age, as they are in a fresh checkout.

`#pragma once` skips a header if one of equal content and age has been read. Age is in no cache key,
so the same files would give different programs. Content alone must decide, because nothing else
about a file survives the trip to a remote executor: paths cannot, or a header that is reached
through a link would be read twice. GCC has no option for this, so its two comparisons of ages are
replaced in the compilers' machine code.
"""

from __future__ import annotations

import re
from pathlib import Path

from rules_torch.errors import Error

# libcpp keeps a file's modification time at 0xa0 in its record. This loads one file's, and the
# group compares it with the other's.
_AGES = rb"\x48\x8b[\x80-\xbf]\xa0\0\0\0(\x48\x39[\x80-\xbf]\xa0\0\0\0)"

_COMPARISONS = {
    # It follows a test of the file's error number.
    "#pragma once": re.compile(rb"\0\0\0\x85[\xc0-\xff]\x75." + _AGES, re.DOTALL),
    # Its answer is the function's result.
    "#pragma GCC dependency": re.compile(_AGES + rb"\x0f\x9f\xc0"),
}

# `cmp %rax, %rax`, and a `nop` that keeps the length.
_ALWAYS_EQUAL = bytes.fromhex("4839c0 0f1f4000")


def ignore(compiler: Path) -> None:
    """Change a cc1 or cc1plus in place."""
    code = bytearray(compiler.read_bytes())
    for pragma, pattern in _COMPARISONS.items():
        spans = [match.span(1) for match in pattern.finditer(code)]
        if len(spans) != 1:
            raise Error(
                f"cannot make {compiler.name} of GCC {compiler.parent.name} ignore files' ages: "
                f"the comparison of `{pragma}` is there {len(spans)} times, not once. Pin "
                "another build of conda-forge's GCC 11 to 15 in the manifest."
            )
        code[slice(*spans[0])] = _ALWAYS_EQUAL
    compiler.write_bytes(code)
