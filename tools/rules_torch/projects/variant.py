"""Reads the architectures that a project names."""

import re

from rules_torch.errors import Error


def read_archs(text: str) -> tuple[str, ...]:
    """`8.0;9.0+PTX` and `80,90` alike."""
    found = []
    for word in re.findall(r"[^\s,;]+", text):
        match = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d[af]?)(\+ptx)?", word.lower())
        if not match or int(match[1]) < 5:
            raise Error(f"{word!r} is no GPU architecture. Write a list such as 8.0,9.0+PTX.")
        found.append(f"{match[1]}.{match[2]}{'+PTX' if match[3] else ''}")
    return tuple(dict.fromkeys(found))
