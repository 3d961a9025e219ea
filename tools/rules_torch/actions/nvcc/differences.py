"""Finds the device functions whose meaning may differ between two preprocessed texts of a file.

If no kernel reaches one of them, both texts give the same kernels. Any other difference is followed
through the declarations that name it, until it ends in such functions or must be given up.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from rules_torch.actions.cc.trim.declarations import Declaration, members, split, subject
from rules_torch.actions.cc.trim.outline import PARENTHESES, items
from rules_torch.actions.cc.trim.reach import IMPLICIT
from rules_torch.actions.cc.trim.text import WORD, Text

_ON_DEVICE = re.compile(rb"\(\((?:device|global)\)\)")
# Such a body can decide a type or a constant, with no call that the bitcode would show.
_SEEN_INTO = re.compile(rb"\b(?:constexpr|consteval|auto)\b")
# A launch, or a lambda that may be launched.
_MAKES_KERNELS = re.compile(rb"<<<|\(\(device\)\)")
_FUNCTION_END = re.compile(rb"(?:\(\) (?:const |volatile |noexcept |override |final |& )*)\{\} $")
_ABOUT_MESSAGES = re.compile(rb"pragma +(?:nv_diag|diag_|(?:GCC|clang) +diagnostic|warning)")

# The front end treats these by architecture, even in equal texts.
_BUILT_IN = re.compile(rb"__nv_atomic_\w+|\(\((?:cluster_dims|block_size)\b")
_LAUNCH_BOUNDS = re.compile(rb"launch_bounds\s*(%b)" % PARENTHESES.pattern)

_UNNAMED = set(WORD.findall(IMPLICIT))
_MOST_NAMES = 300


class TooDifferentError(Exception):
    """The differences may reach a kernel in a way that no function shows."""


class Source:
    def __init__(self, content: bytes) -> None:
        self.content, self.text = content, Text(content)
        self.code = self.text.code
        self.declarations = list(split(self.code, 0, len(self.code)))
        self._members: dict[Declaration, list[Declaration]] = {}

    def members(self, each: Declaration) -> list[Declaration]:
        if each not in self._members:
            self._members[each] = list(members(self.code, each))
        return self._members[each]

    def whole(self, each: Declaration) -> object:
        pragmas = self.text.pragmas(each.start, each.first)
        return each.namespaces, *pragmas, self.content[each.first : each.end]

    def without_body(self, each: Declaration) -> object:
        tail = max(self.code.rfind(b"}", each.body, each.end), each.body)
        parts = self.content[each.first : each.body], self.content[tail : each.end]
        return each.namespaces, *self.text.pragmas(each.start, each.first), parts

    def lasting_pragmas(self) -> list[bytes]:
        listed = self.text.pragmas(0, len(self.code))
        lasting = self.text.lasting_pragmas
        return [each for each in listed if each in lasting and not _ABOUT_MESSAGES.match(each)]

    def is_device_function(self, each: Declaration) -> bool:
        head = self.code[each.first : each.body]
        return (
            bool(_FUNCTION_END.search(each.outline) and _ON_DEVICE.search(head))
            and not _SEEN_INTO.search(head)
            and b"= " not in each.outline
            and not _MAKES_KERNELS.search(self.code, each.body, each.end)
        )

    def mentions(self, name: bytes) -> Iterator[int]:
        at = self.content.find(name)
        while at >= 0:
            end = at + len(name)
            before, after = self.content[at - 1 : at], self.content[end : end + 1]
            if not WORD.search(before + after):
                yield at
            at = self.content.find(name, at + 1)

    def built_in(self) -> Iterator[int]:
        yield from (match.start() for match in _BUILT_IN.finditer(self.code))
        # A third bound is for clusters.
        yield from (m.start() for m in _LAUNCH_BOUNDS.finditer(self.code) if items(m[1])[2:])


class Differences:
    """`bodies` has the place of each such function's opening brace in `own`."""

    def __init__(self, own: Source, other: Source) -> None:
        self._own, self._other = own, other
        self.bodies: set[int] = set()
        self._names: list[bytes] = []
        if own.lasting_pragmas() != other.lasting_pragmas():
            raise TooDifferentError
        self._compare(own.declarations, other.declarations, None)
        for at in own.built_in():
            self._follow(at, own.declarations, None)
        for name in self._names:  # It grows.
            for at in own.mentions(name):
                self._follow(at, own.declarations, None)

    def _class_name(self, each: Declaration, outer: bytes | None) -> bytes | None:
        about = subject(self._own.code, each, outer is not None)
        is_class = about and about.kind == "class" and b"enum " not in each.outline
        return about.name if about and is_class and each.outline.endswith(b"{} ; ") else None

    def _changes(self, source: Source, each: Declaration, outer: bytes | None) -> None:
        """Note that whatever names a declaration may differ. `outer` is its class."""
        about = subject(source.code, each, outer is not None)
        names = [about.name, *about.enumerators] if about else []
        if about and about.scope and about.name in (*_UNNAMED, *about.scope):
            names = about.scope[-1:]
        if not names or _UNNAMED.intersection(names):
            if not outer:
                raise TooDifferentError
            names = [outer]
        if source is self._own and source.is_device_function(each):
            self.bodies.add(each.body)
        self._names += [name for name in names if name not in self._names]
        if len(self._names) > _MOST_NAMES:
            raise TooDifferentError

    def _compare(
        self, own: Sequence[Declaration], other: Sequence[Declaration], outer: bytes | None
    ) -> None:
        sides = [
            (source, [(source.whole(each), each) for each in listed if each.outline != b"; "])
            for source, listed in ((self._own, own), (self._other, other))
        ]
        equal = set.intersection(*({whole for whole, _ in listed} for _, listed in sides))
        keyed = [
            [
                (whole if whole in equal else source.without_body(each), each)
                for whole, each in listed
            ]
            for source, listed in sides
        ]
        common = set.intersection(*({key for key, _ in listed} for listed in keyed))
        for (source, _), listed in zip(sides, keyed, strict=True):
            for key, each in listed:
                if key not in common:
                    self._changes(source, each, outer)
        first, second = ([pair for pair in listed if pair[0] in common] for listed in keyed)
        if [key for key, _ in first] != [key for key, _ in second]:
            raise TooDifferentError
        for (key, each), (_, counterpart) in zip(first, second, strict=True):
            if key in equal:
                continue
            if self._own.is_device_function(each) and self._other.is_device_function(counterpart):
                self.bodies.add(each.body)
            elif name := self._class_name(each, outer):
                self._compare(self._own.members(each), self._other.members(counterpart), name)
            else:
                self._changes(self._own, each, outer)
                self._changes(self._other, counterpart, outer)

    def _follow(self, at: int, among: Sequence[Declaration], outer: bytes | None) -> None:
        """Note that the declaration around a place may differ."""
        index = bisect_right(among, at, key=lambda each: each.start) - 1
        if index < 0 or at >= (each := among[index]).end:
            raise TooDifferentError
        if at > each.body and self._own.is_device_function(each):
            self.bodies.add(each.body)
        elif at > each.body and (name := self._class_name(each, outer)):
            self._follow(at, self._own.members(each), name)
        else:
            self._changes(self._own, each, outer)
