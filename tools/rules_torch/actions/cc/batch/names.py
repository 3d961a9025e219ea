"""Finds the names that one file declares for itself and that another would see."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rules_torch.actions.cc.batch.trace import COUNTER

_LITERAL = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?<![0-9a-fA-F]')(?:\\.[^']*|[^'\\\n])'""")
_BRACE = re.compile(r"[{}]")
_SCOPE = re.compile(r'(?:\binline\s+)?\bnamespace\b([^;={}]*)$|\bextern\s*""\s*$')
_TOKEN = re.compile(r"operator\s*(?:\(\s*\)|[^\w\s(]+)|\w+|::|->|\S")
_CLOSERS = {"(": ")", "[": "]", "<": ">", "{": "}"}
_WITH_ARGUMENTS = {"__attribute__", "__asm__", "alignas", "asm", "decltype", "__typeof__", "typeof"}
_TYPE_KEYWORDS = {"class", "enum", "struct", "union"}


class Name(NamedTuple):
    """A name that is declared outside any function or class."""

    text: str
    namespace: tuple[str, ...]
    is_local: bool
    is_function: bool


def _declarations(code: str) -> Iterator[tuple[list[str | None], str]]:
    """Yield each declaration without its bodies, and the namespaces around it. None is unnamed."""
    scopes: list[list[str | None]] = []
    text, position, depth = "", 0, 0
    for brace in _BRACE.finditer(code + "{"):
        if depth == 0:
            *ended, text = (text + code[position : brace.start()]).split(";")
            around = [name for scope in scopes for name in scope]
            yield from ((around, each) for each in ended)
            if brace[0] == "}":
                scopes, text = scopes[:-1], ""
            elif scope := _SCOPE.search(text):
                names: list[str | None] = re.findall(r"\w+", (scope[1] or "").split("__attr")[0])
                scopes.append([] if scope[0].startswith(("extern", "inline")) else names or [None])
                text = ""
            else:
                depth, text = 1, text + "{}"
                if _is_function(text):
                    yield around, text
                    text = ""
        else:
            depth += 1 if brace[0] == "{" else -1
        position = brace.end()


def _is_function(text: str) -> bool:
    """Whether the braces that end this text are a function's body, which needs no semicolon."""
    tokens = _outer_tokens(text)
    return tokens[-1] == "{" and "(" in tokens and "=" not in tokens


def _outer_tokens(text: str) -> list[str]:
    """Return the tokens outside brackets. An opening bracket stands for all up to its partner."""
    tokens: list[str] = []
    waiting: list[str] = []
    for token in _TOKEN.findall(re.sub(r"\(\s*\*\s*(?:const\s+)?(\w+)\s*\)\s*\(", r" \1[](", text)):
        is_comparison = token == "<" and ("=" in tokens or waiting[-1:] not in ([], [">"]))
        if waiting and token == waiting[-1]:
            waiting.pop()
        elif token in _CLOSERS and not is_comparison:
            if not waiting and tokens and tokens[-1] in _WITH_ARGUMENTS:
                tokens[-1] = "auto"
            elif not waiting:
                tokens.append(token)
            waiting.append(_CLOSERS[token])
        elif not waiting:
            tokens.append(token)
    return tokens


def _declared(tokens: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield the new names in a declaration, and whether each is a function's."""
    if tokens[0] == ",":  # The rest of a constructor's initializers.
        return
    expects_name = True
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ";"], strict=False):
        if token in (",", "{"):
            expects_name = True
        elif before in _TYPE_KEYWORDS and after in ("{", ":", "final"):
            yield token, False
        elif expects_name and after in ("(", "[", "=", ",", ";", "{"):
            if not (token.isidentifier() or token.startswith("operator")) or token in (
                "auto",
                "final",
            ):
                continue
            expects_name = False
            if before not in {"::", "~", ":", "public", *_TYPE_KEYWORDS}:
                yield token.replace(" ", ""), after == "("
            if after == "(":
                return


def declared_in(code: str) -> list[Name]:
    """Return the names that a file's own preprocessed code declares."""
    names = []
    for scopes, text in _declarations(_LITERAL.sub('""', code)):
        tokens = [token for token in _outer_tokens(text) if token != "__extension__"]
        is_alias = tokens[:1] == ["using"] and "=" in tokens
        if not tokens or (
            tokens[0] in ("using", "static_assert", "_Static_assert") and not is_alias
        ):
            continue
        is_constant = not {"const", "constexpr"}.isdisjoint(tokens) and "(" not in tokens
        is_local = None in scopes or "static" in tokens or (is_constant and "=" in tokens)
        namespace = tuple(scope for scope in scopes if scope)
        names += [
            Name(name, namespace, is_local and "extern" not in tokens, is_function)
            for name, is_function in _declared(tokens)
            if COUNTER not in name and name not in _TYPE_KEYWORDS
        ]
    return names


def shared(earlier: list[Name], later: list[Name], later_code: str) -> str:
    """Return a name of the earlier file's that can change what the later one means, or nothing."""
    by_text: dict[str, list[Name]] = {}
    for name in later:
        by_text.setdefault(name.text, []).append(name)
    for name in earlier:
        is_seen = any(other.namespace[: len(name.namespace)] == name.namespace for other in later)
        for other in by_text.get(name.text, []):
            depth = min(len(name.namespace), len(other.namespace))
            is_nested = name.namespace[:depth] == other.namespace[:depth]
            hides = is_seen and len(name.namespace) > len(other.namespace)
            if is_nested and (name.is_local or other.is_local or hides):
                return name.text
        if name.is_local and name.is_function and is_seen and name.text not in by_text:
            call = re.escape(name.text) + rf"(?<![\w.>:]{re.escape(name.text)})\s*\("
            if re.search(call, later_code):
                return name.text
    return ""
