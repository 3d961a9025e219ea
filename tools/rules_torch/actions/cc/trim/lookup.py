"""What the names in some code could find. It errs only by finding too much.

A namespace is known by its path, such as `::c10::impl`, and the global one by an empty path. An
inline or unnamed namespace counts as the one around it. The results are *keys*:

    f      the word is somewhere, so a member of any class may be meant
    n::f   `f` is looked up in the namespace `n`
    f()    `f` is called, so it is also looked up in the namespaces of its arguments
    f<>    `f` may have its template arguments spelt out
    n::    `n` may have a type, so it may be the namespace of an argument
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rules_torch.actions.cc.trim.declarations import Declaration
from rules_torch.actions.cc.trim.text import WORD

Places = frozenset[bytes]

_INLINE = re.compile(rb"inline\s+(?:namespace\s+|(?=\w+\s*(?:\{|::\s*inline\b)))(\w+)")
_DIRECTIVE = re.compile(rb"namespace\s+(?:(\w+)\s*=\s*)?((?:::\s*)?(?:\w+\s*::\s*)*\w+)\s*;")
_MENTION = re.compile(
    rb"(::\s*(?:template\s+)?|(?<!\.)\.(?=\w++\s*+[^:<])|(?<!-)->(?=\w++\())?(%b)(\s*[(<])?"
    % WORD.pattern
)
_DECLARATOR_SCOPE = re.compile(
    rb"\b((?:\w++ (?:<> )?:: )++)(?:~ )?\w+ (?:<> )?(?:[(\[{=]|: |final )"
)
_QUALIFIED = re.compile(rb"\b(?:\w++\s*+::\s*+)++(?:template\s+)?\w+")
# A lambda has a type too.
_MAKES_TYPE = re.compile(rb"\[|\b(?:class|struct|union|enum)\b")


def key(namespace: bytes, name: bytes) -> bytes:
    return b"%b::%b" % (namespace, name)


class Lookup:
    """`names` has the last names of all namespaces, and their aliases."""

    def __init__(self, code: bytes, declarations: Sequence[Declaration]) -> None:
        self._inline = {b"", *_INLINE.findall(code)}
        self._inner: dict[tuple[bytes, bytes], set[bytes]] = defaultdict(set)
        self._leads_to: dict[bytes, set[bytes]] = defaultdict(set)
        self._visible: dict[Places, Places] = {}
        self._homes: dict[tuple[bytes, ...], bytes] = {(): b""}
        self._around: dict[tuple[tuple[bytes, ...], bytes], Places] = {}
        self._seen: dict[Places, set[object]] = defaultdict(set)
        self.names: set[bytes] = set()
        for path in {each.namespaces for each in declarations}:
            for depth, name in enumerate(path):
                self._inner[self.home(path[:depth]), name].add(self.home(path[: depth + 1]))
                self.names.add(name)
        starts = [each.start for each in declarations]
        for match in _DIRECTIVE.finditer(code):
            # One in a function counts for all of the namespace around that.
            around = declarations[bisect_right(starts, match.start()) - 1]
            meant = self.resolve(WORD.findall(match[2]), self.context(around))
            home = self.home(around.namespaces)
            (self._inner[home, match[1]] if match[1] else self._leads_to[home]).update(meant)
            self.names.add(match[1] or b"")
            self._visible.clear()
            self._around.clear()
        self.names.discard(b"")

    def home(self, path: tuple[bytes, ...]) -> bytes:
        """Return the namespace whose members include those of the last in `path`."""
        if path not in self._homes:
            outer = self.home(path[:-1])
            self._homes[path] = outer if path[-1] in self._inline else key(outer, path[-1])
        return self._homes[path]

    def visible(self, namespaces: Iterable[bytes]) -> Places:
        """Return the namespaces that a lookup in these searches."""
        start = frozenset(namespaces)
        if start not in self._visible:
            found, new = set[bytes](), set(start)
            while new:
                found |= new
                new = set().union(*(self._leads_to[each] for each in new)) - found
            self._visible[start] = frozenset(found)
        return self._visible[start]

    def resolve(self, names: Iterable[bytes], places: Places) -> set[bytes]:
        """Return the namespaces that `a::b` may be, if `a` is looked up in `places`."""
        found = set(places)
        for name in names:
            found = {each for place in places for each in self._inner.get((place, name), ())}
            places = self.visible(found)
        return found

    def around(self, declaration: Declaration) -> Places:
        """Return the namespaces that a declaration is in. `void n::f() {}` is in `n` too."""
        path, shape = declaration.namespaces, declaration.outline
        scopes = b"".join(_DECLARATOR_SCOPE.findall(shape)) if b"::" in shape else b""
        if (path, scopes) not in self._around:
            found = {self.home(path[:depth]) for depth in range(len(path) + 1)}
            for name in scopes.split():
                for each in self.resolve([name], self.visible(found)):
                    parts = each.split(b"::")
                    found.update(b"::".join(parts[: end + 1]) for end in range(len(parts)))
            self._around[path, scopes] = frozenset(found)
        return self._around[path, scopes]

    def context(self, declaration: Declaration) -> Places:
        """Return the namespaces in which a declaration's unqualified names are looked up."""
        return self.visible(self.around(declaration))

    def types(self, code: bytes, declaration: Declaration) -> set[bytes]:
        """Return the keys of the namespaces to which a declaration outside classes adds a type."""
        if not _MAKES_TYPE.search(code, declaration.first, declaration.end):
            return set()
        plain = self.around(declaration._replace(outline=b""))
        named = self.around(declaration) - plain
        return {key(each, b"") for each in (self.home(declaration.namespaces), *named)}

    def keys(self, code: bytes, context: Places) -> set[bytes]:
        """Return the keys of some code, but maybe not those that an earlier call has returned."""
        seen, everywhere = self._seen[context], self.visible([b""])
        keys = set() if seen else {key(each, b"operator") for each in context}
        mentions = set(_MENTION.findall(code)) - seen
        chains = set(_QUALIFIED.findall(code)) - seen
        seen.update(mentions, chains)
        for before, word, after in mentions:
            keys.add(word)
            if after.endswith(b"<"):
                keys.add(word + b"<>")
            if not before:
                keys.update(key(each, word) for each in context)
                if after:
                    keys.add(word + b"()")
            elif before.startswith(b"::"):
                keys.update(key(each, word) for each in everywhere)
        for chain in chains:
            words, places = [each for each in WORD.findall(chain) if each != b"template"], context
            for qualifier, word in pairwise(words):
                # The first word of `return ::n::f` is no qualifier.
                places = self.visible(self.resolve([qualifier], places)) or everywhere
                keys.update(key(each, word) for each in places)
        return keys
