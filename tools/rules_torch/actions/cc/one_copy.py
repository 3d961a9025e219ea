"""Writes the code by which several shared libraries use one copy of a static library.

Usage: one_copy TOOL_PREFIX PATTERN EXPORTS FORWARDERS ARCHIVE...

The archives' own symbols stay hidden, so no other copy in the process can clash with them.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable

from rules_torch.errors import Error, run


def jumps(pairs: Iterable[tuple[str, str]], instruction: str, hidden: bool) -> str:
    """Return assembly for functions that each only jump to another."""
    lines = ['.section .note.GNU-stack,"",%progbits']
    for name, target in pairs:
        lines += [f'.section .text.{name},"ax",%progbits', f".globl {name}"]
        lines += [f".hidden {name}"] * hidden
        lines += [f".type {name},%function", f"{name}: {instruction.format(target)}"]
    return "\n".join([*lines, ""])


def main() -> None:
    tools, pattern, exports, forwarders, *archives = sys.argv[1:]
    listing = subprocess.check_output([f"{tools}nm", "-gP", "--defined-only", *archives], text=True)
    functions = sorted(set(re.findall(r"^(\S+) [TW] ", listing, re.MULTILINE)))
    names = [name for name in functions if re.match(pattern, name)]
    if not names:
        raise Error(f"one_copy = {pattern!r} matches no function of {', '.join(archives)}.")

    # Another version of the library gets other names.
    prefix = f"one_copy_{hashlib.sha256(listing.encode()).hexdigest()[:8]}_"
    jump = "b {}" if "aarch64" in os.path.basename(tools) else "jmp {}@PLT"
    member = f"{forwarders}.o"
    for output, text in [
        (exports, jumps(((prefix + name, name) for name in names), jump, hidden=False)),
        (member, jumps(((name, prefix + name) for name in names), jump, hidden=True)),
    ]:
        subprocess.run([f"{tools}as", "-o", output], input=text, text=True, check=True)
    subprocess.run([f"{tools}ar", "qcsD", forwarders, member], check=True)
    os.unlink(member)


if __name__ == "__main__":
    run(main)
