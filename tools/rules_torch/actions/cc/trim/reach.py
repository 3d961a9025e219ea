"""Finds the libraries' declarations that a file cannot reach.

C++ finds a declaration by its name. If no lookup in the text that stays can find it, no overload or
trait changes when it goes. What is found without a name stays with its class or namespace:
operators, constructors, virtual functions and data members. So do variables that run code.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rules_torch.actions.cc.trim.declarations import Declaration, Subject, members, split, subject
from rules_torch.actions.cc.trim.lookup import Lookup, key
from rules_torch.actions.cc.trim.operands import Operands
from rules_torch.actions.cc.trim.text import Text

# What a compiler looks up by itself.
IMPLICIT = b"""
    operator() begin() end() get() type value tuple_size tuple_element initializer_list type_info
    strong_ordering weak_ordering partial_ordering less equal equivalent greater unordered byte
    source_location __impl align_val_t nothrow_t destroying_delete_t bad_alloc terminate
    coroutine_traits coroutine_handle promise_type from_address address get_return_object
    get_return_object_on_allocation_failure initial_suspend final_suspend unhandled_exception
    return_void return_value yield_value await_transform await_ready await_suspend await_resume
"""

_SYMBOL = re.compile(rb"\boperator\b\s*([^\s(;]*)")
_INSTANTIATION = re.compile(rb"template (?:class|struct|union) ")


class _Candidate(NamedTuple):
    """It stays once all that it `needs` is among the keys. A member has its class's `context`."""

    declaration: Declaration
    subject: Subject
    needs: list[bytes]
    needs_operands: bool
    context: frozenset[bytes] | None = None


class Reach:
    """`keys` are those of the text that stays. `unreached` has the spans of all other text."""

    def __init__(self, text: Text, keys: Iterable[bytes] = ()) -> None:
        self._code = code = text.code
        self._pragmas = text.pragmas
        declarations = list(split(code, 0, len(code)))
        self._lookup = lookup = Lookup(code, declarations)
        self.keys: set[bytes] = set()
        self._waiting: dict[bytes, list[_Candidate]] = defaultdict(list)
        self._ready: list[_Candidate] = []
        self.unreached: set[tuple[int, int]] = set()
        self._instantiated: set[bytes] = set()
        self._functions: set[bytes] = set()

        found = []
        for each in declarations:
            if each.outline.startswith((b"using namespace ", b"namespace ")):
                continue
            if text.is_library(each.first, each.end) and (about := subject(code, each, False)):
                found.append((each, about))
            else:
                self._keep(each.start, each.end, lookup.context(each))
                self._add(lookup.types(code, each))
                if _INSTANTIATION.match(each.outline):
                    self._instantiated.update(each.outline.split())
        self._operands = Operands(code, lookup, found)
        for each, about in found:
            self._offer(self._ways(each, about))
        self._add({*keys, key(b"", b"")})
        self._add(lookup.keys(b";".join(text.lasting_pragmas), lookup.visible([b""])))
        self._add(lookup.keys(IMPLICIT, lookup.visible([b"", b"::std"])))
        while self._ready:
            self._visit(self._ready.pop())

    def _ways(self, each: Declaration, about: Subject) -> list[_Candidate]:
        """Return each way in which a declaration outside classes can be reached."""
        scope, name, namespaces = about.scope, about.name, self._lookup.names
        outer = next((i for i, word in enumerate(scope) if word not in namespaces), None)
        home = self._lookup.home((*each.namespaces, *scope[:outer]))
        if outer is not None:
            known = self._operands.is_class(scope[outer], home)
            return [_Candidate(each, about, [name, *[key(home, scope[outer])] * known], False)]
        if scope and (
            home == self._lookup.home(each.namespaces) or not self._operands.has(home, name)
        ):
            return [_Candidate(each, about, [name], False)]
        if about.kind != "function":
            return [
                _Candidate(each, about, [key(home, word)], True)
                for word in [name, *about.enumerators]
            ]
        ways = [
            _Candidate(each, about, [name + b"()", key(home, b"")], True),
            _Candidate(each, about, [key(home, name)], True),
        ]
        # The first of its name hides those of outer namespaces, whatever it takes.
        symbol = name == b"operator" and _SYMBOL.search(self._code, each.first, each.end)
        spelling = key(home, symbol[1] if symbol else name)
        if spelling not in self._functions:
            self._functions.add(spelling)
            ways.append(_Candidate(each, about, [key(home, name)], False))
        elif not symbol:
            ways.append(_Candidate(each, about, [key(home, name), name + b"<>"], False))
        return ways

    def _need(self, member: Subject, context: frozenset[bytes]) -> bytes:
        """`friend class n::A;` matters only to that class."""
        if member.kind == "class" and member.scope:
            homes = self._lookup.resolve(member.scope, context)
            if len(homes) == 1 and self._operands.is_class(member.name, min(homes)):
                return key(min(homes), member.name)
        return member.name

    def _offer(self, candidates: Iterable[_Candidate]) -> None:
        for candidate in candidates:
            self._ready.append(candidate)
            self.unreached.add((candidate.declaration.start, candidate.declaration.end))

    def _add(self, keys: set[bytes]) -> None:
        for new in keys - self.keys:
            self.keys.add(new)
            self._ready += self._waiting.pop(new, ())

    def _keep(self, start: int, end: int, context: frozenset[bytes]) -> None:
        code = b";".join([self._code[start:end], *self._pragmas(start, end)])
        self._add(self._lookup.keys(code, context))

    def _waits(self, candidate: _Candidate, needs: Iterable[bytes]) -> bool:
        for need in needs:
            if need not in self.keys:
                self._waiting[need].append(candidate)
                return True
        return False

    def _visit(self, candidate: _Candidate) -> None:
        each, about, needs, needs_operands, context = candidate
        if self._waits(candidate, needs) or (each.start, each.end) not in self.unreached:
            return
        is_member, context = bool(context), context or self._lookup.context(each)
        if needs_operands and self._waits(candidate, self._operands.of(each, about, context)):
            return
        self.unreached.remove((each.start, each.end))
        if not is_member:
            self._add(self._lookup.types(self._code, each))
        has_members = about.kind == "class" and each.outline.endswith(b"{} ; ")
        if not has_members or b"enum " in each.outline or about.name in self._instantiated:
            self._keep(each.start, each.end, context)
            return
        self._keep(each.start, each.body, context)
        for member in members(self._code, each):
            if inner := subject(self._code, member, True):
                self._offer(
                    [_Candidate(member, inner, [self._need(inner, context)], False, context)]
                )
            else:
                self._keep(member.start, member.end, context)
