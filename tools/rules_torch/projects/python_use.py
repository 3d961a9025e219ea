"""Whether a module's CUDA files can be compiled once for all Pythons."""

import re
from collections.abc import Iterable

from rules_torch.actions.cc.batch.macros import without_comments

# Every pinned torch has a wheel for it.
SHARED_PYTHON = "3.12"

_INCLUDES = re.compile(rb'#\s*include\s*[<"](Python\.h|torch/(extension|python|torch)\.h)')
# The names of Python's API, pybind11's and torch's for them, and headers that cannot be followed.
_USES = re.compile(
    rb"\b(_?P[yY][A-Z_]|py\b|pybind|THP|HANDLE_TH_|python\s*::|namespace\s+[\w:]*python)"
    rb'|#\s*include\s*(\w|[<"](torch/csrc|numpy)/)'
)


def only_includes_python(texts: Iterable[bytes]) -> bool:
    """`texts` are the CUDA files and the project's headers that they reach."""
    code = "\n".join(without_comments(text.decode("latin-1")) for text in texts).encode("latin-1")
    return bool(_INCLUDES.search(code)) and not _USES.search(code)
