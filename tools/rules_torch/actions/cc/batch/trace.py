"""Reads what GCC prints with `-E -dD -dI -v`: each file's includes, macros and code."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

# `__COUNTER__` is always this in a trace, so that a file's text is the same wherever it stands.
COUNTER = "909090909"
FLAGS = ["-dD", "-dI", "-v", "-w", f"-D__COUNTER__={COUNTER}"]

# The batch's own first line. All before it comes from the command line.
START = "#pragma rules_torch_start\n"

_RAW_STRING = re.compile(r'R"(?<![^\WuUL8]R")([^\s()\\"]{0,16})\(.*?\)\1"', re.DOTALL)
_DIRECTIVE = re.compile(r"\n#(\w*) ?(.*)")
_ENTER_OR_LEAVE = re.compile(r'\d+ "(.*)" ([12])( 3)?')
_SEARCH_LIST = re.compile(r"search starts here:\n((?: .*\n)*)")


class MacroEvent(NamedTuple):
    """A header defines a macro, or with no `definition` undefines it."""

    member: int
    header: str
    definition: str


class Skip(NamedTuple):
    """An include that GCC passed over. Its `spelling` has the quotes or brackets."""

    member: int
    includer: str
    spelling: str


@dataclass
class Member:
    """What one source file did."""

    path: str
    code: str = ""
    macros: set[str] = field(default_factory=set)
    # The headers that each of its own includes means, by the text between its quotes.
    includes: dict[str, list[str]] = field(default_factory=dict)
    # Its pragmas and its headers'. An empty one stands on each side of its own includes.
    pragmas: list[str] = field(default_factory=list)


@dataclass
class Header:
    """What a header did, over all the times that it was read."""

    first_member: int
    is_system: bool
    includes: set[str] = field(default_factory=set)
    spellings: set[str] = field(default_factory=set)
    codes: list[str] = field(default_factory=list)


class Trace:
    """One run of the preprocessor over a file that only includes the members."""

    def __init__(self, text: str, messages: str) -> None:
        self.quote_folders, self.bracket_folders = (
            tuple(line[1:] for line in lines.splitlines())
            for lines in _SEARCH_LIST.findall(messages)
        )
        self.skips: list[Skip] = []
        self.members: list[Member] = []
        self.headers: dict[str, Header] = {}
        self.events: dict[str, list[MacroEvent]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_spelling: dict[str, str] = {}
        self._open: list[tuple[str, list[str]]] = []
        self._pending = ""

        text = _RAW_STRING.sub(_as_plain_string, text.partition(START.rstrip())[2])
        position = 0
        for match in _DIRECTIVE.finditer(text):
            if self._open:
                self._open[-1][1].append(text[position : match.start()])
            position = match.end()
            self._directive(match[1], match[2])

    def reach(self, headers: Iterable[str], known: set[str]) -> set[str]:
        """Add these headers to `known`, with all that they include, and return it."""
        pending = list(headers)
        while pending:
            if (header := pending.pop()) not in known:
                known.add(header)
                pending += self.headers[header].includes
        return known

    def _directive(self, word: str, rest: str) -> None:
        marker = None if word else _ENTER_OR_LEAVE.match(rest)
        if marker and marker[2] == "1":
            path = os.path.normpath(re.sub(r"\\(.)", r"\1", marker[1]))
            self._enter(path, is_system=bool(marker[3]))
        elif not self._open or not (word or marker):
            return
        elif marker:
            self._skip_pending()
            self._leave()
        else:
            self._skip_pending()
            self._record(word, rest)

    def _record(self, word: str, rest: str) -> None:
        member, is_own = self.members[-1], len(self._open) == 1
        if word in ("define", "undef"):
            name = rest.partition(" ")[0].partition("(")[0]
            if is_own:
                member.macros.add(name)
            else:
                definition = rest if word == "define" else ""
                event = MacroEvent(len(self.members) - 1, self._open[-1][0], definition)
                self.events[name].append(event)
        elif word in ("include", "include_next", "import"):
            self._pending = rest
            member.pragmas += [""] * is_own
        elif word == "pragma":
            member.pragmas.append(rest)

    def _enter(self, path: str, is_system: bool) -> None:
        if not self._open:
            self.members.append(Member(path))
        else:
            if path not in self.headers:
                self.headers[path] = Header(len(self.members) - 1, is_system)
                self._by_name[os.path.basename(path)].append(path)
            if path != self._beside():
                self._by_spelling[self._pending] = path
            self._link([path])
        self._open.append((path, []))

    def _leave(self) -> None:
        path, pieces = self._open.pop()
        if not self._open:
            self.members[-1].code = "".join(pieces)
            return
        self.headers[path].codes.append("".join(pieces))
        self.members[-1].pragmas += [""] * (len(self._open) == 1)

    def _beside(self) -> str:
        """Where the pending include looks first, if it is in quotes."""
        if not self._pending.startswith('"'):
            return ""
        folder = os.path.dirname(self._open[-1][0])
        return os.path.normpath(os.path.join(folder, self._pending[1:-1]))

    def _skip_pending(self) -> None:
        """Account for an include that GCC passed over, since it had read that header already."""
        if not self._pending:
            return
        self.skips.append(Skip(len(self.members) - 1, self._open[-1][0], self._pending))
        if (beside := self._beside()) in self.headers:
            self._link([beside])
        elif self._by_spelling.get(self._pending, self._open[-1][0]) != self._open[-1][0]:
            self._link([self._by_spelling[self._pending]])
        else:
            ending = "/" + os.path.normpath(self._pending[1:-1]).rpartition("../")[2]
            named = self._by_name[os.path.basename(ending)]
            self._link([path for path in named if f"/{path}".endswith(ending)] or named)

    def _link(self, headers: list[str]) -> None:
        if len(self._open) == 1:
            self.members[-1].includes.setdefault(self._pending[1:-1], []).extend(headers)
        else:
            self.headers[self._open[-1][0]].includes.update(headers)
            self.headers[self._open[-1][0]].spellings.add(self._pending)
        self._pending = ""


def _as_plain_string(raw: re.Match[str]) -> str:
    """A raw string's lines could pass for directives, and its quotes for the end of a string."""
    return '"' + raw[0].encode(errors="surrogateescape").hex() + '"'
