"""Keeps the rows of a run in a file, so that a stopped run can go on."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from dev.bench.measure import Cost
from dev.bench.results import Row
from rules_torch.errors import Error


def write(file: Path, settings: object, rows: Sequence[Row]) -> None:
    """`settings` are the options that choose the sample."""
    text = json.dumps({"settings": settings, "rows": [asdict(row) for row in rows]}, indent=1)
    staged = file.with_name(file.name + ".new")
    staged.write_text(text + "\n", encoding="utf-8")
    staged.replace(file)


def read(file: Path, settings: object) -> list[Row]:
    """Return the rows of an earlier run with the same sample."""
    try:
        kept = json.loads(file.read_bytes())
        rows = [
            Row(**row | {"costs": {name: Cost(**cost) for name, cost in row["costs"].items()}})
            for row in kept["rows"]
        ]
        earlier = kept["settings"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Error(f"{file} holds no rows of bench ({error}). Leave out --resume.") from None
    if earlier != settings:
        raise Error(f"{file} is of a run with {earlier}, not {settings}. Give the same options.")
    return rows
