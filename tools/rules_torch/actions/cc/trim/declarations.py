"""Splits C++ into declarations, and tells those that matter only to code that names them.

This is no parser of C++. It knows some shapes of declarations, and any other is always kept.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rules_torch.actions.cc.trim.outline import BRACES, PARENTHESES, outline
from rules_torch.actions.cc.trim.text import WORD

Kind = Literal["class", "function", "other"]

_SPACE = re.compile(rb"\s*+")
_HEAD = re.compile(rb"(?:[^{}();]++|%b)*+" % PARENTHESES.pattern)
_ACCESS = re.compile(rb"(?:public|protected|private)\s*:")
_BLOCK = re.compile(rb"(?:inline )?namespace ((?:\w+ |:: )*)|extern ")

_NAME = rb"(?!requires )\w+ (?:<> )?"
_TERM = rb"(?:\(\) |requires (?:\(\) )?\{\} |(?::: )?%b(?::: %b)*)" % (_NAME, _NAME)
_REQUIRES = rb"(?:requires %b(?:(?:& & |\| \| )%b)*)?" % (_TERM, _TERM)
_TEMPLATE = re.compile(rb"(?:template <> %b|extern template )*" % _REQUIRES)
_DECLARED = rb"(?P<scope>(?:\w+ (?:<> )?:: )*)(?:~ )?(?P<name>\w+) (?P<arguments><> )?"
_TYPE = rb"(?:\w+ |:: |<> |[*&] )"

_CLASS = re.compile(
    rb"(?:friend )?(?:class|struct|union|enum class|enum struct) %b(?:final )?"
    rb"(?:: (?:%b|[,.] )*)?(?:\{\} )?; " % (_DECLARED, _TYPE)
)
_FUNCTION = re.compile(
    rb"(?P<lead>%b*?)%b\(\) (?P<tail>(?:const |volatile |& |noexcept |override |final )*"
    rb"(?:-> %b+?)?%b)(?:(?:= \w+ )?; |(?:: (?:%b+(?:\(\) |\{\} )(?:[,.] )*)+)?\{\} )"
    % (_TYPE, _DECLARED, _TYPE, _REQUIRES, _TYPE)
)
_VARIABLE = re.compile(
    rb"(?P<lead>%b+?)%b(?:\[ [^,\]]*\] )*(?P<value>= [^,]*|\{\} )?; " % (_TYPE, _DECLARED)
)
_ENUM = re.compile(rb"enum (\w+) (?:: %b+)?(?:\{\} )?; " % _TYPE)
_ALIAS = re.compile(rb"(?:using|concept) (\w+) = .*|typedef %b+(\w+) ; " % _TYPE)
_USING = re.compile(rb"using (?:\w+ )?(?::: \w+ )*:: (?:(operator) [^;]*|(\w+) ); ")
_OTHER_FUNCTION = re.compile(rb"(?<!requires )\(\) (?:const |noexcept )*\{\} $")

_SPECIALIZATION = re.compile(rb"template\s*<\s*>(?!\s*template)")
_PARAMETERS = re.compile(
    rb"\(\s*(?:\)|const\b|(?:unsigned|long)\s+\w"
    rb"|(?!new\b)[\w:]+(?:<.*?>)?[\s&*]+(?:const\b|\w+\s*[,)=]))"
)
_EMITTED = re.compile(rb"__attribute__\s*\(\([^)]*\b_*(?:used|constructor|destructor|alias)_*\b")
_KERNEL = re.compile(rb"\(\(global\)\)")
_DEVICE_VARIABLE = re.compile(rb"\(\((?:device|constant|shared|managed)\)\)")
_INLINE_VARIABLE = re.compile(
    rb"(?:static\s+(?:const\s+)?inline|inline\s+(?:const\s+)?static)\b"
    rb"(?:(?!constexpr|operator)[^(;{=])*[={;]"
)
# Variables of these types have no constructor, so only a call in the initializer could act.
_PLAIN_DATA = re.compile(
    rb"(?:static\s+|const\s+)+"
    rb"(?:char|int|u?int\d+_t|PyMethodDef|PyType_\w+|std::array<at::Tag, ?\d+>)"
    rb"\s+\w+(?:\[\])?\s*=([^;]*);"
)
_NO_CALL = re.compile(rb"\b(?:sizeof|reinterpret_cast<[\w *]+>)")
_ACTS = re.compile(rb"[\w>)\]}]\s*[({]|\bnew\b|=|\+\+|--")
_INLINE = {b"inline", b"__inline", b"__inline__", b"constexpr", b"consteval", b"static"}
_VIRTUAL = {b"virtual", b"override", b"final"}


class UnbalancedError(Exception):
    """The brackets do not match, or are nested too deeply."""


class Declaration(NamedTuple):
    """It starts at `first`, after any pragmas from `start` on. `body` is at its last braces."""

    start: int
    first: int
    body: int
    end: int
    outline: bytes
    namespaces: tuple[bytes, ...]


class Subject(NamedTuple):
    """What a declaration declares. `scope` holds the names before its last `::`."""

    kind: Kind
    name: bytes
    scope: list[bytes]
    is_specialization: bool = False
    enumerators: Sequence[bytes] = ()


def _after_template(shape: bytes) -> int:
    match = _TEMPLATE.match(shape)
    return match.end() if match else 0


def _skip(pattern: re.Pattern[bytes], code: bytes, at: int) -> int:
    if not (match := pattern.match(code, at)):
        raise UnbalancedError
    return match.end()


def _is_whole_function(shape: bytes, following: bytes) -> bool:
    if _FUNCTION.fullmatch(shape, _after_template(shape)):
        return True
    return bool(_OTHER_FUNCTION.search(shape)) and (following.isalpha() or following == b"_")


def split(code: bytes, at: int, end: int) -> Iterator[Declaration]:
    """Yield the declarations of a file, through all its namespaces, or of a class's body."""
    blocks: list[tuple[bytes, ...]] = [()]
    while (first := _skip(_SPACE, code, at)) < end:
        start, at = at, _skip(_HEAD, code, first)
        if access := _ACCESS.match(code, first):
            at = access.end()
            continue
        if code[first] == ord("}") and len(blocks) > 1:
            blocks.pop()
            at += 1
            continue
        body, shape = at, b""
        if code[at : at + 1] == b"{":
            head = outline(code[first:at])
            if block := _BLOCK.fullmatch(head):
                names = (block[1] or b"").replace(b"::", b"").split()
                blocks.append((*blocks[-1], *(names or [b""] * (block[1] is not None))))
                at += 1
                continue
            while code[at : at + 1] == b"{":
                shape = (outline(code[first:at]) if shape else head) + b"{} "
                body, at = at, _skip(BRACES, code, at)
                following = _skip(_SPACE, code, at)
                if _is_whole_function(shape, code[following : following + 1]):
                    break
                at = _skip(_HEAD, code, at)
                if at == following and code[at : at + 1] == b";":
                    shape, at = shape + b"; ", at + 1
                    break
            else:
                shape = b""
        if not shape:
            if code[at : at + 1] not in (b";", b"}") or code[first] == ord("}"):
                raise UnbalancedError
            at += code[at] == ord(";")
            shape = outline(code[first:at])
        yield Declaration(start, first, body, at, shape, blocks[-1])
    if len(blocks) > 1:
        raise UnbalancedError


def members(code: bytes, definition: Declaration) -> Iterator[Declaration]:
    """Yield the declarations in a class."""
    if b"enum " not in definition.outline:
        yield from split(code, definition.body + 1, code.rindex(b"}", 0, definition.end))


def _subject(kind: Kind, match: re.Match[bytes]) -> Subject:
    return Subject(
        kind, match["name"], re.findall(rb"\w+", match["scope"]), bool(match["arguments"])
    )


def _function_is_inert(match: re.Match[bytes], head: bytes, is_member: bool, local: bool) -> bool:
    words = set(match["lead"].split())
    if is_member:
        return bool(words) and not _VIRTUAL & {*words, *match["tail"].split()}
    if not match[0].endswith(b"() ; "):
        return local or bool(words & _INLINE) or not match[0].endswith((b"{} ", b"default ; "))
    # `static Entry entry(name);` is a variable.
    may_be_variable = local or words & {b"const", b"inline", b"static", b"thread_local"}
    return not may_be_variable or bool(_PARAMETERS.search(head))


def subject(code: bytes, declaration: Declaration, is_member: bool) -> Subject | None:
    """Return what is declared, unless the declaration may matter to code that does not name it."""
    shape, head = declaration.outline, code[declaration.first : declaration.body]
    at = _after_template(shape)
    is_template = at > 0 and not _SPECIALIZATION.match(head)
    if shape.startswith(b"template ", at) or _EMITTED.search(head):
        return None
    if match := _CLASS.fullmatch(shape, at):
        span = declaration.body, declaration.end
        acts = not is_template and (
            _INLINE_VARIABLE.search(code, *span) or _EMITTED.search(code, *span)
        )
        return None if acts else _subject("class", match)
    if match := _FUNCTION.fullmatch(shape, at):
        if is_template and not is_member:
            return _subject("function", match)
        local = b"" in declaration.namespaces
        inert = _function_is_inert(match, head, is_member, local) and not _KERNEL.search(head)
        return _subject("function", match) if inert else None
    if not is_member and (match := _ENUM.fullmatch(shape)):
        return Subject(
            "other", match[1], [], False, WORD.findall(code, declaration.body, declaration.end)
        )
    if match := _ALIAS.fullmatch(shape, at):
        return Subject("other", match[1] or match[2], [])
    if shape.startswith(b"using "):
        # In a class, it may bring a base's constructors.
        match = None if is_member else _USING.fullmatch(shape)
        return match and Subject("function", match[1] or match[2], [])
    if (match := _VARIABLE.fullmatch(shape, at)) and not _DEVICE_VARIABLE.search(head):
        words = set(match["lead"].split())
        constant = not match["value"] if b"extern" in words else b"constexpr" in words
        if data := _PLAIN_DATA.fullmatch(code, declaration.first, declaration.end):
            constant = not _ACTS.search(_NO_CALL.sub(b",", data[1]))
        if (is_template or constant) and b"enum" not in words:
            return _subject("other", match)
    return None
