"""One Markdown page for each public symbol."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rules_torch.reference.starlark import Declared, Loader

PUBLIC_FILES = ("defs.bzl", "repositories.bzl", "rules_cuda.bzl")
_NOTICE = "<!-- Generated from the docstrings by `tools/command reference`. -->\n\n"
_ARGUMENT = re.compile(r"^    (\*{0,2}\w+): (.*(?:\n        .*)*)", re.MULTILINE)


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |\n"
        )

    titles = list(header)
    return line(titles) + "|---" * len(titles) + "|\n" + "".join(map(line, rows))


def _literal(value: object) -> str:
    return f"`{value if value is None or isinstance(value, bool) else json.dumps(value)}`"


def _attributes(attributes: dict[str, Declared]) -> Iterator[list[str]]:
    for name, attribute in sorted(attributes.items()):
        options = attribute.options
        if not name.startswith("_"):
            default = _literal(options["default"]) if "default" in options else ""
            kind = attribute.kind.replace("_", " ")
            yield [
                f"`{name}`",
                kind,
                "required" if options.get("mandatory") else default,
                options["doc"],
            ]


def _arguments(function: Callable[..., Any], text: str) -> Iterator[list[str]]:
    parameters = inspect.signature(function).parameters
    for name, meaning in _ARGUMENT.findall(text):
        default = parameters[name.lstrip("*")].default
        required = "" if name.startswith("*") else "required"
        yield [
            f"`{name}`",
            required if default is inspect.Parameter.empty else _literal(default),
            meaning,
        ]


def _body(symbol: Any) -> tuple[str, str]:
    """A symbol's description, and its table."""
    if not isinstance(symbol, Declared):
        text, _, arguments = inspect.cleandoc(symbol.__doc__).partition("\n\nArgs:\n")
        rows = list(_arguments(symbol, arguments))
        return text, _table(["Argument", "Default", "Meaning"], rows) if rows else ""
    if symbol.kind == "provider":
        fields = [[f"`{name}`", text] for name, text in symbol.options["fields"].items()]
        return symbol.options["doc"], _table(["Field", "Meaning"], fields)
    header = ["Attribute", "Type", "Default", "Meaning"]
    return symbol.options["doc"].strip(), _table(header, _attributes(symbol.options["attrs"]))


def _exports(root: Path, file: str) -> dict[str, Any]:
    path = root / "bazel" / file
    scope = Loader(root).load(path)
    names = re.findall(r"^(?:def )?([A-Za-z]\w*)(?: = |\()", path.read_text("utf-8"), re.MULTILINE)
    return {name: scope[name] for name in names if name != "load"}


def render(root: Path) -> dict[str, str]:
    """Return the pages by file name."""
    pages, index = {}, []
    for file in PUBLIC_FILES:
        for name, symbol in _exports(root, file).items():
            text, table = _body(symbol)
            load = f'```starlark\nload("@rules_torch//bazel:{file}", "{name}")\n```'
            pages[f"{name}.md"] = (
                _NOTICE + "\n\n".join([f"# {name}", load, text, table]).rstrip() + "\n"
            )
            index.append([f"[`{name}`]({name}.md)", text.partition("\n\n")[0]])
    return pages | {"README.md": f"{_NOTICE}# Reference\n\n{_table(['Name', 'What it is'], index)}"}
