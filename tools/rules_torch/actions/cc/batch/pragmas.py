"""Finds pragmas that reach beyond the file that has them."""

import re
from collections.abc import Iterable

# What a pragma changes, and how. Those not listed apply to one statement, or only to warnings.
_EFFECTS = [
    (re.compile(pattern), setting, effect)
    for pattern, setting, effect in [
        (r"pack\s*\(\s*push", "pack", "push"),
        (r"pack\s*\(\s*pop", "pack", "pop"),
        (r"pack\s*\(\s*\)", "pack", "reset"),
        (r"pack\b", "pack", "set"),
        (r"GCC\s+push_options", "options", "push"),
        (r"GCC\s+pop_options", "options", "pop"),
        (r"GCC\s+(target|optimize)", "options", "set"),
        (r"GCC\s+visibility\s+push", "visibility", "push"),
        (r"GCC\s+visibility\s+pop", "visibility", "pop"),
        (r"scalar_storage_order\s+default", "order", "reset"),
        (r"scalar_storage_order", "order", "set"),
        (r"ms_struct\s+(off|reset)", "layout", "reset"),
        (r"ms_struct", "layout", "set"),
        (r"omp\s+(begin\s+)?declare\s+target\s*$", "offload", "push"),
        (r"omp\s+end\s+declare\s+target", "offload", "pop"),
        (r"weak|redefine_extname|STDC|omp\s+requires", "for good", "set"),
    ]
]

# The preprocessor obeys these itself, so a trace does not show them.
_UNSEEN = re.compile(r"pragma\W+(GCC\s+poison|push_macro|pop_macro)", re.IGNORECASE)


def lasting(pragmas: Iterable[str]) -> str:
    """Return a pragma that is in force at an empty one or at the end, or nothing."""
    stacks: dict[str, list[str]] = {}
    for pragma in [*pragmas, ""]:
        if not pragma and (open_ones := [each for s in stacks.values() for each in s if each]):
            return open_ones[0]
        for pattern, setting, effect in _EFFECTS:
            if pattern.match(pragma):
                stack = stacks.setdefault(setting, [""])
                if effect == "push":
                    stack.append(pragma)
                elif effect == "pop":
                    del stack[max(1, len(stack) - 1) :]
                else:
                    stack[-1] = pragma if effect == "set" or len(stack) > 1 else ""
                break
    return ""


def lasting_in_text(text: str) -> str:
    """Return such a pragma of a source file's that only the preprocessor sees, or nothing."""
    found = _UNSEEN.findall(text)
    if found.count("push_macro") != found.count("pop_macro"):
        return "push_macro"
    return next((str(each) for each in found if "poison" in each), "")
