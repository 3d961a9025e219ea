"""The outline of a C++ declaration: its tokens, with nothing inside brackets and no attributes.

`template <class T> inline T f(T x) { return x; }` has `template <> inline T f () {} `.
"""

import re

from rules_torch.actions.cc.trim.text import WORD


def _balanced(opening: bytes, closing: bytes, other: bytes, depth: int) -> bytes:
    pattern = rb"(?!)"
    for _ in range(depth):
        pattern = rb"%b(?:%b|%b)*+%b" % (opening, other, pattern, closing)
    return pattern


PARENTHESES = re.compile(_balanced(rb"\(", rb"\)", rb"[^()]++", 48))
BRACES = re.compile(_balanced(rb"\{", rb"\}", rb"[^{}]++", 48))
ANGLES = re.compile(_balanced(rb"<", rb">", rb"[^<>\-]++|->?|<<|<=>?|>=", 16))

_NOISE = re.compile(
    rb"\b(?:(?:__attribute__|__attribute|__asm__|__asm|alignas|explicit|noexcept|throw)\s*\(\)"
    rb"|__extension__\b)|\[\[[^\]]*\]\]"
)
_COMPUTED_TYPE = re.compile(rb"\b(?:decltype|typeof|__typeof__|__underlying_type)\s*\(\)")
_OPERATOR = re.compile(rb"operator\b(?<!\woperator)\s*(?:\(\)|[^(]*)(?=\s*\(\))")
_TOKEN = re.compile(WORD.pattern + rb"|::|\(\)|<>|\{\}|->|\S")


def outline(code: bytes) -> bytes:
    """Return the outline, with a space after each token. Every operator is called `operator`."""
    if b"(" in code:
        code = _COMPUTED_TYPE.sub(b"decltype ", PARENTHESES.sub(b"()", code))
    if b"{" in code:
        code = BRACES.sub(b"{}", code)
    code = _NOISE.sub(b" ", code)
    if b"operator" in code:
        code = _OPERATOR.sub(b"operator", code)
    if b"<" in code:
        code = ANGLES.sub(b"<>", code)
    return b" ".join(_TOKEN.findall(code)) + b" "


def items(code: bytes) -> list[bytes]:
    """Split a list in brackets at its commas. Of an inner `<...>`, only a first word is left."""

    def first_word(match: re.Match[bytes]) -> bytes:
        word = re.match(rb"<\s*(\w+)\s*(?:\.\.\.\s*)?[,>]", match[0])
        return b"<%b>" % (word[1] if word else b"")

    inner = BRACES.sub(b"{}", PARENTHESES.sub(b"()", code[1:-1]))
    return ANGLES.sub(first_word, inner).split(b",")
