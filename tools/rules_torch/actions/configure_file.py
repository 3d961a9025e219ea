"""Fills a template as CMake's `configure_file` does.

Usage: configure_file TEMPLATE OUTPUT VALUES_AS_JSON
"""

import json
import re
import sys
from collections.abc import Mapping

_DEFINE = re.compile(r"#([ \t]*)cmakedefine(01)?[ \t]+(\w+)(.*)")
_VARIABLE = re.compile(r"@(\w+)@|\$\{(\w+)\}")
_FALSE = {"", "0", "FALSE", "IGNORE", "N", "NO", "NOTFOUND", "OFF"}


def configure(template: str, values: Mapping[str, str]) -> str:
    """Return the filled template."""

    def define(match: re.Match[str]) -> str:
        indent, as_number, name, rest = match.groups()
        value = values.get(name, "").upper()
        is_set = value not in _FALSE and not value.endswith("-NOTFOUND")
        if as_number:
            return f"#{indent}define {name} {int(is_set)}"
        return f"#{indent}define {name}{rest}" if is_set else f"/* #undef {name} */"

    defined = _DEFINE.sub(define, template)
    return _VARIABLE.sub(lambda match: values.get(match[1] or match[2], ""), defined)


def main() -> None:
    template, output, values = sys.argv[1:]
    with open(template, encoding="utf-8") as source, open(output, "w", encoding="utf-8") as target:
        target.write(configure(source.read(), json.loads(values)))


if __name__ == "__main__":
    main()
