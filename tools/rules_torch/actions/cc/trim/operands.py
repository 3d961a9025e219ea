"""The classes without which a declaration can apply to nothing.

`hash<Graph>` and `operator<<(ostream&, const Graph&)` matter only if there is a `Graph`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from rules_torch.actions.cc.trim.declarations import Declaration, Subject, members
from rules_torch.actions.cc.trim.lookup import Lookup, key
from rules_torch.actions.cc.trim.outline import ANGLES, PARENTHESES, items
from rules_torch.actions.cc.trim.text import WORD

_TEMPLATE_PARAMETERS = re.compile(rb"template\s*(%b)" % ANGLES.pattern)
_PLAIN_TYPE = re.compile(
    rb"\s*(?P<const>const\s+)?(?:::)?(?P<scope>(?:\w+::)*)(?P<name>\w+)\s*(?:<(?P<first>\w*)>)?"
    rb"\s*(?P<indirect>[*&]*)\s*\w*\s*"
)


class Operands:
    def __init__(
        self, code: bytes, lookup: Lookup, found: Iterable[tuple[Declaration, Subject]]
    ) -> None:
        self._code, self._lookup = code, lookup
        self._named: dict[bytes, list[tuple[bytes, Declaration, Subject]]] = defaultdict(list)
        for each, about in found:
            if not about.scope:
                self._named[about.name].append((lookup.home(each.namespaces), each, about))

    def has(self, home: bytes, name: bytes) -> bool:
        return any(place == home for place, _, _ in self._named[name])

    def is_class(self, name: bytes, home: bytes) -> bool:
        return any(place == home and about.kind == "class" for place, _, about in self._named[name])

    def _list_after(
        self, name: bytes, brackets: re.Pattern[bytes], start: int, end: int
    ) -> list[bytes]:
        """Return the items in the brackets after the first `name` that has such."""
        head = self._code[start:end]
        word = rb"operator\b[^(]*" if name == b"operator" else re.escape(name) + rb"\b\s*"
        lists = [brackets.match(head, match.end()) for match in re.finditer(rb"\b" + word, head)]
        return next((items(each[0]) for each in lists if each), [])

    def _is_made_implicitly(self, definition: Declaration, name: bytes) -> bool:
        """Return whether a class may have a constructor that converts from another type."""
        for member in members(self._code, definition):
            words = member.outline.split()
            if words[:1] == [b"using"] and b"=" not in words:
                return True
            if b" %b () " % name in b" " + member.outline and not {b"explicit", b"~"} & {*words}:
                listed = self._list_after(name, PARENTHESES, member.first, member.body)
                first, *more = listed or [b"unknown"]
                copies = re.fullmatch(rb"\s*(?:(?:const\s+)?%b\s*&[&\s\w]*)?" % name, first)
                if not copies and (not more or re.search(rb"=|\.\.\.", more[0])):
                    return True
        return False

    def _key(self, match: re.Match[bytes], context: frozenset[bytes], exact: bool) -> bytes | None:
        """Return a key that is there whenever a value of this type can be."""
        name, scope = match["name"], WORD.findall(match["scope"])
        for depth, outer in enumerate(scope):
            if outer not in self._lookup.names and exact:
                return self._nested(scope[:depth], outer, [*scope, name][depth + 1], context)
        places = self._lookup.visible(self._lookup.resolve(scope, context))
        meanings = [each for each in self._named[name] if each[0] in places]
        kinds = {about.kind for _, _, about in meanings}
        if "class" not in kinds or "other" in kinds:
            return None
        if not exact:
            defined = [each for _, each, _ in meanings if each.outline.endswith(b"{} ; ")]
            if not defined or any(self._is_made_implicitly(each, name) for each in defined):
                return None
        homes = {home for home, _, _ in meanings}
        return key(homes.pop(), name) if len(homes) == 1 else name

    def _nested(
        self, scope: list[bytes], outer: bytes, inner: bytes, context: frozenset[bytes]
    ) -> bytes | None:
        """Return the key of a class that has the class `inner`."""
        places = self._lookup.visible(self._lookup.resolve(scope, context))
        meanings = [each for each in self._named[outer] if each[0] in places]
        homes = {home for home, _, _ in meanings}
        if len(homes) != 1 or any(about.kind != "class" for _, _, about in meanings):
            return None
        defined = [each for _, each, _ in meanings if each.outline.endswith(b"{} ; ")]
        heads = (b"struct %b {} " % inner, b"class %b {} " % inner)
        inside = (member for each in defined for member in members(self._code, each))
        return key(homes.pop(), outer) if any(m.outline.startswith(heads) for m in inside) else None

    def of(self, each: Declaration, about: Subject, context: frozenset[bytes]) -> list[bytes]:
        """Return the keys of the classes that a function takes, or a specialization is for."""
        is_function = about.kind == "function"
        if is_function == about.is_specialization or not self._lookup.names >= {*about.scope}:
            return []
        start, own, has_defaults = each.first, set[bytes](), False
        if template := _TEMPLATE_PARAMETERS.match(self._code, each.first, each.body):
            start, has_defaults = template.end(), b"=" in template[1]
            own = {(WORD.findall(p.partition(b"=")[0]) or [b"?"])[-1] for p in items(template[1])}
        elif each.outline.startswith((b"template ", b"using ")):
            return []
        listed = self._list_after(
            about.name, PARENTHESES if is_function else ANGLES, start, each.body
        )
        keys = []
        for match in filter(None, map(_PLAIN_TYPE.fullmatch, listed)):
            # No other type converts to these, unless something else gives the template's arguments.
            alone = not has_defaults and all(match["name"] in WORD.findall(i) for i in listed)
            deduced = match["first"] in own and (alone or about.name == b"operator")
            writable = match["indirect"] == b"&" and not match["const"]
            if match["name"] not in own and (not is_function or deduced or writable):
                keys.append(self._key(match, context, exact=True))
            elif match["name"] not in own and about.name == b"operator" and b"*" not in match[0]:
                keys.append(self._key(match, context, exact=False))
        return list(filter(None, keys))
