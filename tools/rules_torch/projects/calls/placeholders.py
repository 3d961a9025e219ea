"""Objects that stand for compiles which have not run yet, so that a build goes on to its end.

Each holds the keys of those compiles. A program or a library that has one stops as soon as it is
loaded, and leaves these keys in a file: the build needs them for real.
"""

from __future__ import annotations

import json
import mmap
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from rules_torch.projects.calls.context import Context, FailedError

_MARK = "rules_torch placeholder "
_KEY = re.compile(rf"{_MARK}([0-9a-f]{{64}})".encode())
_TRAP = """
int open(const char*, int, ...);
long write(int, const void*, unsigned long);
void _exit(int);
static const char keys[] = {keys};
__attribute__((constructor(101))) static void trap(void) {{
  write(open({log}, 02101, 0600), keys, sizeof keys);  /* O_WRONLY | O_CREAT | O_APPEND */
  _exit(1);
}}
__attribute__((weak)) int main(void) {{ return 1; }}
"""


def log(root: Path) -> Path:
    return root / "dist" / "loaded"


def write(keys: Collection[str], output: Path, context: Context) -> None:
    text = " ".join(_MARK + key for key in sorted(keys))
    place = json.dumps(str(log(context.machine.root)), ensure_ascii=False)
    source = _TRAP.format(keys=json.dumps(text), log=place).encode()
    command = context.tools.gcc("gcc", ["-fPIC", "-w", "-x", "c", "-c", "-", "-o", str(output)])
    if (reply := context.tools.run(command, context.machine.root, source)).status:
        raise FailedError(reply)


def keys_in(paths: Iterable[Path]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                found.update(key.decode() for key in _KEY.findall(data))
    return found
