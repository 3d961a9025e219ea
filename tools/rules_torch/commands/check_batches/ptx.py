"""Reads each function and variable of a PTX file, in a form that does not depend on its place."""

import re
from collections import defaultdict
from pathlib import Path

from rules_torch.commands.check_batches.objects import Definition, Definitions, comparable

_FUNCTION = re.compile(
    r"^(?:\.\w+ +)*\.(?:entry|func) +(?:\([^)]*\) *)?([\w$]+)([^;{]*\{.*?^\})$", re.M | re.S
)
_VARIABLE = re.compile(
    r"^(?:\.visible |\.weak )?\.(?:const|global) .*?([\w$]+)((?:\[| =).*);$", re.M
)
_NOT_CODE = re.compile(r"//.*|^\s*\.loc\b.*", re.M)
_SYMBOL = re.compile(r"[_$][\w$]+")
# Labels, frames, call prototypes and strings are numbered through the whole file.
_NUMBERED = re.compile(r"(\$L__BB|\$L_brx_|__local_depot|prototype_|__unnamed_)\d+|(\w)\$\d+\b")


def read(path: Path) -> Definitions:
    """Return what a PTX file defines."""
    text = _NOT_CODE.sub("", path.read_text(encoding="latin-1"))
    definitions: Definitions = defaultdict(list)
    for name, body in _FUNCTION.findall(text) + _VARIABLE.findall(text):
        body = _SYMBOL.sub(lambda match: comparable(match[0], False), _NUMBERED.sub(r"\1\2", body))
        called = tuple((0, each) for each in sorted(set(re.findall(r"\b_Z\w+", body))))
        key = comparable(_NUMBERED.sub(r"\1\2", name), False)
        definitions[key].append(
            (name, Definition(" ".join(body.split()).encode("latin-1"), called))
        )
    return definitions
