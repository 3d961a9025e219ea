"""Hides credentials in what is printed or logged: in URLs, headers, flags and variables."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from typing import Any, TextIO

HIDDEN = "***"

# The end of a name whose value is secret. TOKENIZER and NUM_TOKENS are not such names.
_NAME = r"(?:token|secret|passw(?:or)?d|credential|(?:api|access|secret|private)[_-]?key)"
_HEADER = r"--\w+_header(?:=|\s+)"
# Each matches what stays, as its first group, and then the secret. `$END` is the rest of a value.
_PATTERNS = (
    r"(\b[a-z][a-z0-9+.-]{0,20}://)[^\s/]+(?=@)",
    rf"([?&][\w.-]*(?:{_NAME}|sig|signature|key|auth)=)[^\s&#'\"]+",
    r"(://[^\s/]+/t/)[\w-]{8,}(?=/)",  # A conda channel's token.
    rf"({_HEADER}['\"]?[\w-]+[=:] ?)$END",
    r"(\bauthorization['\"]?[=:] ?['\"]?)$END",
    rf"((?<![?&]){_NAME}=['\"]?)$END",
    rf"(--[\w-]*{_NAME} )(?![<-])$END",
)


def _hide(content: str, end: str) -> str:
    for pattern in _PATTERNS:
        content = re.sub(pattern.replace("$END", end), rf"\1{HIDDEN}", content, flags=re.IGNORECASE)
    return content


def text(content: str) -> str:
    """Any text, such as a message or another program's output."""
    return _hide(content, r"(?:(?:Bearer|Basic|Token|ApiKey) +)?[^\s'\"`]+")


def words(arguments: Iterable[object]) -> list[str]:
    """The arguments of a command. Unlike in text, a secret with spaces has a known end."""
    hidden: list[str] = []
    for word in map(str, arguments):
        flag = f"{hidden[-1]} " if hidden and re.fullmatch(r"--[\w-]+", hidden[-1]) else ""
        hidden.append(_hide(flag + word, r"(?s:.+)").removeprefix(flag))
    return hidden


def command(arguments: Iterable[object]) -> str:
    """A command line, quoted for a shell."""
    return shlex.join(words(arguments))


class Stream:
    """A text stream that hides credentials in all that is written to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, content: str) -> int:
        self._stream.write(text(content))
        return len(content)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
