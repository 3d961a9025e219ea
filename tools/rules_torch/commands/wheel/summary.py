"""The table at the end: what was built, reused, left out and failed."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from rules_torch.commands.wheel.tasks import Row, State


def _cause(row: Row) -> str:
    """One line. The whole message was shown when it arose."""
    first, *rest = row.detail.splitlines() or [""]
    if rest and first.endswith(":"):
        # A compiler's error comes first, and Python's last.
        quoted = [line.strip() for line in rest if line.startswith("  ")] or rest
        first = quoted[0] if "error" in quoted[0].lower() else quoted[-1]
    return textwrap.shorten(first, 200, placeholder=" ...")


def lines(rows: Sequence[Row]) -> Iterator[str]:
    label = max(len(row.label) for row in rows)
    yield ""
    for state in State:
        for row in (each for each in rows if each.state is state):
            start = f"{state:<10}{row.label:<{label}}  "
            cells = [str(row.variant or ""), _cause(row), f"Log: {row.log}" * bool(row.log)]
            yield start + f"\n{' ' * len(start)}".join(filter(None, cells))
    counts = Counter(row.state for row in rows)
    yield ", ".join(f"{counts[state]} {state}" for state in State)


def has_failure(rows: Sequence[Row]) -> bool:
    return any(row.state is State.FAILED for row in rows)
