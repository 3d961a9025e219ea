"""Compiles a trimmed file, and the whole one if the compiler finds fault with that."""

import gc
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

# With less of torch than these bring, trimming takes as long as it saves.
_BIG_HEADERS = (b'include/ATen/Functions.h" 1', b'include/ATen/core/ivalue.h" 1')

# The machine's state must not decide what goes into the cache.
_NOT_THE_TEXT = re.compile(rb"Killed|Terminated|Interrupt|[Oo]ut of memory|bad_alloc|No space left")


class Trimmed(NamedTuple):
    """Both are empty for a file that is left whole."""

    text: bytes
    keys: set[bytes]


def trimmed(source: bytes, keys: Iterable[bytes] = ()) -> Trimmed:
    """Return what a file reaches, with whatever `keys` of another file reach in it."""
    if not any(header in source for header in _BIG_HEADERS):
        return Trimmed(b"", set())
    # Imported late: their patterns take longer to compile than a small file does.
    from rules_torch.actions.cc.trim import declarations, reach, text

    gc.disable()  # It would go through all the declarations again and again, and find nothing.
    whole = text.Text(source)
    try:
        reached = reach.Reach(whole, keys)
    except declarations.UnbalancedError:
        return Trimmed(b"", set())
    finally:
        gc.enable()
    return Trimmed(whole.without(reached.unreached), reached.keys)


def _succeeds(compile_file: Callable[[str], None], path: str) -> bool:
    """Show the compiler's messages unless it has refused the file."""
    with tempfile.TemporaryFile(dir=os.path.dirname(path) or ".") as messages:
        saved, status = os.dup(2), None
        os.dup2(messages.fileno(), 2)
        try:
            compile_file(path)
        except SystemExit as stop:
            status = stop
        finally:
            sys.stderr.flush()
            os.dup2(saved, 2)
            os.close(saved)
        messages.seek(0)
        said = messages.read()
    if status and not _NOT_THE_TEXT.search(said):
        return False
    sys.stderr.buffer.write(said)
    if status:
        raise status
    return True


def compile_either(
    compile_file: Callable[[str], None], source: str, text: bytes, output: str
) -> None:
    """`text` is the trimmed `source`, if any. `compile_file` fails by SystemExit."""
    if text:
        scratch = Path(f"{output}.trimmed.ii")
        scratch.write_bytes(text)
        try:
            if _succeeds(compile_file, str(scratch)):
                return
        finally:
            scratch.unlink()
    compile_file(source)
    if text:
        print(f"note: {source} took longer, since it needs its headers whole.", file=sys.stderr)
