"""Print the sections of a comparison. A function that judges returns its number of findings."""

import difflib
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from rules_torch.commands.compare.limits import Limit, account

# Two builds add in different orders, so their float32 results differ a little.
_RESULT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Timing:
    """One workload on one wheel."""

    seconds: float
    result: float
    """The sum of the magnitudes in its output."""


def heading(title: str) -> None:
    print(f"\n== {title}", flush=True)


def listing(label: str, names: Sequence[str], most: int) -> None:
    """Print up to `most` names, or all if that is 0."""
    if names:
        shown = names[: most or None]
        rest = len(names) - len(shown)
        print(f"{label}: {len(names)}")
        print(*(f"  {name}" for name in shown), sep="\n")
        if rest:
            print(f"  and {rest} more; --show=0 lists all")


def lost(kind: str, label: str, names: Iterable[str], limits: list[Limit], most: int) -> int:
    """Each name is a finding unless a limit explains it."""
    explained, unexplained = account(kind, names, limits)
    for reason, count in explained.items():
        print(f"{label}, explained: {count} ({reason})")
    listing(f"{label}, NOT explained", unexplained, most)
    return len(unexplained)


def sets(kind: str, ours: Set[str], reference: Set[str], limits: list[Limit], most: int) -> int:
    """What only the reference has is lost; what only we have is listed."""
    heading(f"{kind}: {len(ours)} ours, {len(reference)} reference")
    findings = lost(kind, "missing", reference - ours, limits, most)
    listing("only ours", sorted(ours - reference), most)
    return findings


def configuration(ours: str, reference: str) -> None:
    """Print how two texts of `torch.__config__.show()` differ."""
    heading("torch.__config__: - reference, + ours")
    old, new = (
        [part.strip() for part in text.replace(", ", "\n").splitlines()]
        for text in (reference, ours)
    )
    print(*(line for line in difflib.ndiff(old, new) if line[0] in "+-"), sep="\n")


def table(unit: str, rows: Mapping[str, tuple[float, float]]) -> None:
    """Print pairs of figures with their ratios."""
    print(f"{unit:<36}{'ours':>12}{'reference':>12}{'ratio':>8}")
    for name, (ours, reference) in rows.items():
        ratio = f"{ours / reference:.2f}" if reference else "-"
        print(f"{name:<36}{ours:>12.2f}{reference:>12.2f}{ratio:>8}")


def speed(timings: Mapping[str, tuple[Timing, Timing]], max_ratio: float) -> int:
    """A workload that is too slow, or gives another result, is a finding."""
    table("ms", {name: (1e3 * a.seconds, 1e3 * b.seconds) for name, (a, b) in timings.items()})
    findings = []
    for name, (ours, reference) in timings.items():
        if ours.seconds > max_ratio * reference.seconds:
            findings.append(f"{name} takes over {max_ratio} times the reference's time")
        if not math.isclose(ours.result, reference.result, rel_tol=_RESULT_TOLERANCE):
            findings.append(f"{name} gives {ours.result}, and the reference {reference.result}")
    listing("findings", findings, 0)
    return len(findings)


def verdict(findings: int) -> int:
    """Print the last line, and return the exit status."""
    print(f"\nFindings: {findings}")
    return int(findings > 0)
