"""Keeps each file's macros to itself, and finds the files that another's macros may still reach."""

import functools
import re
from collections.abc import Iterable

from rules_torch.actions.cc.batch.trace import Trace

_COMMENT = re.compile(r'/(?:\*.*?\*/|/[^\n]*)|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_SET = re.compile(r"\n[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)")
_INCLUDE = re.compile(r"\n[ \t]*#[ \t]*(?:include\w*|import)[ \t]*[<\"]?([^>\"\n]*)")
_CONDITION = re.compile(r"#[ \t]*(?:if|elif)\w*(.*)")
_ONLY_AN_ERROR = re.compile(r"#[ \t]*if.*\s*#[ \t]*error.*\s*#[ \t]*endif")
_WORD = re.compile(r"[A-Za-z_]\w*")


@functools.cache
def text_of(path: str) -> str:
    """Return a file's text, with continued lines joined."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return "\n" + file.read().replace("\\\n", "")
    except FileNotFoundError:  # A generated file's line markers name its own sources.
        return ""


def without_comments(text: str) -> str:
    return _COMMENT.sub(lambda match: match[0] if match[0][0] == '"' else " ", text)


def set_by(path: str) -> set[str]:
    """Return the macros that a file's own text may define or undefine."""
    return set(_SET.findall(text_of(path)))


def putting_back(trace: Trace, index: int, names: Iterable[str]) -> list[str]:
    """Return the lines that give a member's macros the values that its headers gave them.

    Popping a macro undoes the header's definition too, and the next file would skip that header.
    """
    lines = []
    for name in sorted(names):
        events = [
            event
            for event in trace.events.get(name, [])
            if event.member == index and f'pop_macro("{name}")' not in text_of(event.header)
        ]
        if events:
            lines.append(f"#undef {name}")
            lines += [f"#define {events[-1].definition}"] if events[-1].definition else []
    return lines


def _is_foreign(trace: Trace, index: int, name: str, own_headers: set[str]) -> bool:
    """Whether headers that only earlier members include have given a macro its value."""
    events = [event for event in trace.events.get(name, []) if event.member < index]
    own = [event.definition for event in events if event.header in own_headers]
    return bool(events) and events[-1].definition != (own[-1] if own else "")


def _set_before_an_include(path: str) -> set[str]:
    text = text_of(path)
    includes = list(_INCLUDE.finditer(text))
    return set(_SET.findall(text[: includes[-1].start()])) if includes else set()


@functools.cache
def _reads(header: str, name: str) -> bool:
    """Whether a header's code may depend on a macro, other than by raising an error."""
    text = text_of(header)
    if name not in text:
        return False
    return name in _WORD.findall(_ONLY_AN_ERROR.sub("", without_comments(text)))


@functools.cache
def _tested_by(header: str) -> set[str]:
    return set(_WORD.findall(" ".join(_CONDITION.findall(text_of(header)))))


def suspects(trace: Trace, between_headers: bool) -> dict[int, tuple[str, int]]:
    """Return a macro, and who set it, for each member whose code may differ from its code alone.

    With `between_headers`, a macro that one header sets and another tests counts too.
    """
    passed = {
        name: index
        for index, member in enumerate(trace.members)
        for name in sorted(_set_before_an_include(member.path))
    }
    readers = [(path, name) for name in passed for path in trace.headers if _reads(path, name)]
    tested = [
        (path, name)
        for path, header in trace.headers.items()
        if between_headers and not header.is_system
        for name in sorted(_tested_by(path))
        if any(event.header != path for event in trace.events.get(name, []))
    ]
    found = {}
    for index in range(1, len(trace.members)):
        headers: set[str] = set()
        foreign = _foreign_in_own_text(trace, index, headers)
        foreign += [
            name
            for path, name in tested
            if path in headers and _is_foreign(trace, index, name, headers)
        ]
        shared = [
            (name, trace.headers[path].first_member)
            for path, name in readers
            if path in headers and trace.headers[path].first_member < index
        ]
        if causes := shared + [(name, trace.events[name][0].member) for name in foreign]:
            found[index] = causes[0]
    return found


def _foreign_in_own_text(trace: Trace, index: int, headers: set[str]) -> list[str]:
    """Walk down a member, adding to `headers` as it includes them."""
    member = trace.members[index]
    pieces = _INCLUDE.split(without_comments(text_of(member.path)))
    computed = [
        path for text, paths in member.includes.items() if text not in pieces for path in paths
    ]
    names = []
    for text, included in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        words = sorted(set(_WORD.findall(text)))
        names += [name for name in words if _is_foreign(trace, index, name, headers)]
        trace.reach(member.includes.get(included, computed), headers)
    return names


def differs(trace: Trace, index: int, alone: Trace, between_headers: bool) -> str:
    """Return a file whose code in the batch is not what the member alone makes of it, if any."""

    def same(codes: Iterable[str], others: Iterable[str]) -> bool:
        unequal = {"".join(code.split()) for code in set(codes) - set(others)} - {""}
        return not unequal or unequal <= {"".join(code.split()) for code in others}

    member = trace.members[index]
    if not same([member.code], [alone.members[0].code]):
        return member.path
    passed = {name for each in trace.members for name in _set_before_an_include(each.path)}
    # A header may also use them through a macro of another header's.
    readable = set(passed)
    for name, events in alone.events.items() if passed else ():
        if any(not passed.isdisjoint(_WORD.findall(event.definition)) for event in events):
            readable.add(name)
    for path, header in alone.headers.items():
        # The C library hands out each type from whichever header comes first.
        is_watched = between_headers and not header.is_system
        if not is_watched and not any(_reads(path, name) for name in readable):
            continue
        ours = trace.headers[path].codes if path in trace.headers else []
        if not same(header.codes, ours) or not ("".join(header.codes).strip() or same(ours, [])):
            return path
    return ""
