"""Writes values as Starlark."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any


class Code(str):
    """Starlark that is written as it is."""


def render(value: Any, depth: int = 1) -> str:
    indent = "    " * depth
    if isinstance(value, Code | bool):
        return str(value)
    if isinstance(value, str):
        # Starlark has no \u. Each character stands for itself, but for these.
        escaped = (f"\\{ord(c):03o}" if c < " " else f"\\{c}" if c in '\\"' else c for c in value)
        return f'"{"".join(escaped)}"'
    if isinstance(value, Mapping):
        lines = [f"{render(key)}: {render(item, depth + 1)}" for key, item in value.items()]
    elif isinstance(value, list | tuple):
        lines = [render(item) for item in value]
        if len(lines) < 2:
            return f"[{''.join(lines)}]"
    else:
        return json.dumps(value)
    first, last = "{}" if isinstance(value, Mapping) else "[]"
    return first + "\n" + "".join(f"{indent}    {line},\n" for line in lines) + indent + last


def call(function: str, arguments: Mapping[str, Any], depth: int = 0) -> Code:
    inner = "    " * (depth + 1)
    lines = (f"{inner}{name} = {render(value, depth + 1)},\n" for name, value in arguments.items())
    return Code(f"{function}(\n{''.join(lines)}{'    ' * depth})")
