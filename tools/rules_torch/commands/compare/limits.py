"""The differences that are known, each with its reason."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeGuard

from rules_torch.errors import Error

KINDS = ("files", "metadata", "operators", "tests")

_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Limit:
    """One pattern, for one kind of difference."""

    kind: str
    pattern: str
    reason: str

    def matches(self, name: str) -> bool:
        """Brackets stand for themselves, as in `test_add[float32]`, or for a set of characters."""
        return any(
            fnmatchcase(name, each) for each in (self.pattern.replace("[", "[[]"), self.pattern)
        )


def read(paths: Iterable[Path]) -> list[Limit]:
    """Read TOML files in which each table is named by a reason and lists patterns by kind."""
    limits = []
    for path in paths:
        try:
            if path.stat().st_size > _MOST_BYTES:
                raise ValueError("it is over 1 MB, the limit for a TOML file")
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise Error(f"cannot read the limits in {path}: {error}") from error
        for reason, table in tables.items():
            is_table = isinstance(table, dict)
            for kind, patterns in table.items() if is_table else [(reason, table)]:
                if not (is_table and kind in KINDS and _is_list_of_text(patterns)):
                    raise Error(
                        f'{path} has a bad entry {kind!r}. Under ["the reason"], '
                        f"give a list of patterns for any of: {', '.join(KINDS)}."
                    )
                limits += [Limit(kind, pattern, reason) for pattern in patterns]
    return limits


def _is_list_of_text(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def account(kind: str, names: Iterable[str], limits: list[Limit]) -> tuple[Counter[str], list[str]]:
    """Return how many of the names each reason explains, and the names that none does."""
    explained: Counter[str] = Counter()
    unexplained = []
    own = [limit for limit in limits if limit.kind == kind]
    for name in sorted(names):
        if reason := next((each.reason for each in own if each.matches(name)), None):
            explained[reason] += 1
        else:
            unexplained.append(name)
    return explained, unexplained
