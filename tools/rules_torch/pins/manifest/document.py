"""TOML as people type it: any line ending, a byte-order mark, any letter case, stray spaces."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Float, Integer

from rules_torch.errors import Error

MOST_BYTES = 1_000_000

_BOM = "\ufeff"
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")  # Pasted from a web page.
_NUMBERS = re.compile(r"=\s*(\d+(?:\.\w+){2,})\s*(?:#.*)?$")


def canonical(name: str) -> str:
    """The spelling under which names are compared."""
    return "".join(name.split()).lower().replace("_", "-")


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that names the choices nearest to `name`."""
    known = sorted(set(choices))
    near = [choice for choice in known if canonical(choice).endswith("-" + canonical(name))]
    near = near or difflib.get_close_matches(canonical(name), known, n=3, cutoff=0.6)
    if near:
        return f"Did you mean {' or '.join(near)}?"
    return f"The choices are: {', '.join(known)}."


@dataclass(frozen=True)
class Node:
    """A value in a document, with the keys that lead to it."""

    document: Document
    keys: tuple[str, ...]
    value: Any

    @property
    def name(self) -> str:
        return "".join(self.keys[-1].split()).lower()

    def error(self, message: str) -> Error:
        return Error(f"{self.document.path}:{self.document.line_of(self.keys)}: {message}")

    def children(self, allowed: Iterable[str] | None = None) -> dict[str, Node]:
        """The entries of this table. With `allowed`, under the spelling that it gives."""
        if not isinstance(self.value, Mapping):
            raise self.error(f"{self.name} must be a table, such as [{'.'.join(self.keys)}].")
        spelling = {canonical(name): name for name in allowed or ()}
        found: dict[str, Node] = {}
        seen: set[str] = set()
        for key, value in self.value.items():
            node = Node(self.document, (*self.keys, key), value)
            if canonical(key) in seen:
                raise node.error(f"{key!r} is given twice. Keep one.")
            seen.add(canonical(key))
            if allowed is not None and canonical(key) not in spelling:
                raise node.error(f"unknown key {key!r}. {suggest(key, spelling.values())}")
            found[spelling.get(canonical(key), node.name)] = node
        return found

    def leaves(self) -> Iterator[tuple[str, Node]]:
        """The entries of this table, with an unquoted `python-3.12` read as one name."""
        for name, node in self.children().items():
            if isinstance(node.value, Mapping):
                yield from ((f"{name}.{rest}", leaf) for rest, leaf in node.leaves())
            else:
                yield name, node

    def text(self) -> str:
        """A string. A number counts as the characters typed, so 12.10 never becomes 12.1."""
        if isinstance(self.value, (Float, Integer)):
            return self.value.as_string()
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.error(f"{self.name} must be a text in quotes, and not empty.")
        return str(self.value).strip()

    def texts(self) -> tuple[str, ...]:
        if not isinstance(self.value, list):
            raise self.error(f'{self.name} must be a list, such as ["a", "b"].')
        return tuple(Node(self.document, self.keys, item).text() for item in self.value)


class Document:
    """One TOML file. Writing keeps its comments, order, line endings and byte-order mark."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise Error(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from None
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = next((end for end in ("\r\n", "\r") if end in text), "\n")
        self._text = re.sub("\r\n?", "\n", _ODD_SPACES.sub(" ", text.removeprefix(_BOM)))
        try:
            self.root = Node(self, (), tomlkit.parse(self._text))
            self.root.value.unwrap()  # Some clashes of keys show only now.
        except TOMLKitError as error:
            raise self._syntax_error(error) from None

    @classmethod
    def read(cls, path: Path) -> Document:
        try:
            with path.open("rb") as file:
                data = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}.") from None
        if len(data) > MOST_BYTES:
            raise Error(f"{path} is over 1 MB, the limit for a TOML file. Is it the right file?")
        return cls(path, data)

    def _prefixes(self) -> Iterator[tuple[int, Any]]:
        """Each line's number, with the data (or the error) of the file up to that line."""
        lines = self._text.split("\n")
        for count in range(1, len(lines) + 1):
            try:
                yield count, tomlkit.parse("\n".join(lines[:count])).unwrap()
            except TOMLKitError as error:
                yield count, error

    def _syntax_error(self, error: TOMLKitError) -> Error:
        cause = str(error).split(" at line ")[0].rstrip(".")
        repeats = "already exists" in cause or not hasattr(error, "line")
        if repeats:
            same = (n for n, e in self._prefixes() if isinstance(e, Exception) and cause in str(e))
            number = next(same, 1)
        else:
            number = error.line  # type: ignore[attr-defined]
        line = [*self._text.split("\n"), ""][number - 1]
        unquoted = _NUMBERS.search(line)
        fix = f'Write the version in quotes: "{unquoted[1]}".' if unquoted else f"Line: {line!r}"
        return Error(f"{self.path}:{number}: not valid TOML: {cause}. {fix}")

    def line_of(self, keys: tuple[str, ...]) -> int:
        """The line that sets `keys`: the one after the longest beginning that lacks them."""
        before = 0
        for count, data in self._prefixes():
            if isinstance(data, Exception):
                continue
            for key in keys:
                data = data.get(key) if isinstance(data, dict) else None
            if data is not None:
                break
            before = count
        return before + 1

    def with_value(self, keys: tuple[str, ...], value: Any) -> Document:
        """A copy in which `keys` is `value`. Existing keys match in any spelling."""
        copy = tomlkit.parse(self._text)
        table: Any = copy
        for depth, key in enumerate(keys, 1):
            key = next((k for k in table if canonical(k) == canonical(key)), key)
            if depth == len(keys):
                old = table.get(key)
                literal = isinstance(value, str) and hasattr(old, "trivia") and "'" not in value
                literal = literal and old.as_string().startswith("'")
                table[key] = tomlkit.string(value, literal=True) if literal else value
            else:
                if key not in table:
                    only_tables = depth < len(keys) - 1 or isinstance(value, dict)
                    table[key] = tomlkit.table(is_super_table=only_tables)
                table = table[key]
        return Document(self.path, self._encode(copy.as_string()))

    def _encode(self, text: str) -> bytes:
        return (self._bom + text.replace("\n", self._newline)).encode()

    def to_bytes(self) -> bytes:
        return self._encode(self._text)
