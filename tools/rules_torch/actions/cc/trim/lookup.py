"""What the names in some code could find. It errs only by finding too much.

A namespace is known by its last name alone, and the global one by an empty name. The results are
*keys*:

    f      the word is somewhere, so a member of any class may be meant
    n::f   `f` is looked up in the namespace `n`
    f()    `f` is called, so it is also looked up in the namespaces of its arguments
    n::    there is code in `n`, or code that sees into it
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

from rules_torch.actions.cc.trim.declarations import Declaration
from rules_torch.actions.cc.trim.text import WORD

_INLINE = re.compile(rb"inline\s+(?:namespace\s+|(?=\w+\s*(?:\{|::\s*inline\b)))(\w+)")
_DIRECTIVE = re.compile(rb"namespace\s+(?:(\w+)\s*=\s*)?(?:::\s*)?(?:\w+\s*::\s*)*(\w+)\s*;")
_MENTION = re.compile(
    rb"(::\s*(?:template\s+)?|(?<!\.)\.(?=\w++\s*+[^:<])|(?<!-)->(?=\w++\())?(%b)(\s*[(<])?"
    % WORD.pattern
)
_DECLARATOR_SCOPE = re.compile(
    rb"\b((?:\w++ (?:<> )?:: )++)(?:~ )?\w+ (?:<> )?(?:[(\[{=]|: |final )"
)
_QUALIFIED = re.compile(rb"\b(\w++)\s*::\s*(?=(?:template\s+)?(\w+))")


def key(namespace: bytes, name: bytes) -> bytes:
    return b"%b::%b" % (namespace, name)


class Lookup:
    def __init__(self, code: bytes, declarations: Sequence[Declaration]) -> None:
        self._code = code
        self._inline = {b"", *_INLINE.findall(code)}
        self._leads_to: dict[bytes, set[bytes]] = defaultdict(set)
        self._contexts: dict[tuple[bytes, ...], frozenset[bytes]] = {}
        self._seen: dict[frozenset[bytes], set[tuple[bytes, bytes, bytes]]] = defaultdict(set)
        self.namespaces: set[bytes] = set()
        for path in {each.namespaces for each in declarations}:
            self.namespaces.update(path)
            for depth, name in enumerate(path):
                if name and name in self._inline:
                    self._leads_to[name].add(self.home(path[:depth]))
        starts = [each.start for each in declarations]
        for match in _DIRECTIVE.finditer(code):
            around = declarations[bisect_right(starts, match.start()) - 1].namespaces
            self._leads_to[match[1] or self.home(around)].add(match[2])
            self.namespaces.add(match[1] or match[2])
        self.namespaces.discard(b"")

    def home(self, path: Sequence[bytes]) -> bytes:
        """Return the namespace whose members include those of the last in `path`."""
        return next((name for name in reversed(path) if name not in self._inline), b"")

    def visible(self, names: Iterable[bytes]) -> frozenset[bytes]:
        """Return the namespaces that a lookup in these searches."""
        start = tuple(names)
        if start not in self._contexts:
            found, new = set[bytes](), set(start)
            while new:
                found |= new
                new = set().union(*(self._leads_to[name] for name in new)) - found
            self._contexts[start] = frozenset(found)
        return self._contexts[start]

    def context(self, declaration: Declaration) -> frozenset[bytes]:
        """Return the namespaces in which a declaration's unqualified names are looked up."""
        # The body of `void n::f() {}` is in `n`.
        scopes = b"".join(_DECLARATOR_SCOPE.findall(declaration.outline)).split()
        named = sorted(self.namespaces.intersection(scopes))
        return self.visible([b"", *declaration.namespaces, *named])

    def keys(self, code: bytes, context: frozenset[bytes]) -> set[bytes]:
        """Return the keys of some code, but maybe not those that an earlier call has returned."""
        seen = self._seen[context]
        keys = set() if seen else {key(name, b"") for name in context}
        mentions = set(_MENTION.findall(code)) - seen
        seen |= mentions
        for before, word, after in mentions:
            keys.add(word)
            if not before:
                keys.update(key(name, word) for name in context)
                if after:
                    keys.add(word + b"()")
            elif before.startswith(b"::"):
                keys.update(key(name, word) for name in self.visible([b""]))
        for qualifier, word in set(_QUALIFIED.findall(code)):
            if qualifier in self.namespaces:
                for name in self.visible([qualifier]):
                    keys.update((key(name, b""), key(name, word)))
        return keys
