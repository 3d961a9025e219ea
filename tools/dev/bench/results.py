"""Turns costs into rows, a table and a chart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dev.bench.measure import Cost
from dev.bench.scenarios import GOALS
from rules_torch.commands.report import summary

OURS, UNBATCHED, UNITY = "rules_torch", "rules_torch-unbatched", "ccache-unity"
PEERS = ("ccache", "sccache")

# Each row's scenario, and who runs it.
ROWS = {
    **{scenario: (scenario, (OURS, *PEERS)) for scenario in [*GOALS, "first-edit"]},
    "cold-unbatched": ("cold", (UNBATCHED, *PEERS)),
    "cold-unity": ("cold", (OURS, UNITY)),
}

_COLOURS = ("#0072b2", "#e69f00", "#999999")
_LEFT, _BARS, _BAR, _WIDTH = 120, 480, 14, 760


@dataclass(frozen=True)
class Row:
    """`ratio` is the first contender's wall time over the best of the others'."""

    scenario: str
    ratio: float
    goal: float | None
    costs: dict[str, Cost]

    @property
    def missed(self) -> bool:
        return self.goal is not None and self.ratio > self.goal


def needs(contender: str, titles: Sequence[str]) -> set[str]:
    """The scenarios that a contender must run for the rows in `titles`."""
    return {ROWS[title][0] for title in titles if contender in ROWS[title][1]}


def rows(costs: Mapping[str, Mapping[str, Cost]], titles: Sequence[str]) -> list[Row]:
    """`costs` holds each contender's cost of each scenario."""

    def row(title: str) -> Row:
        scenario, names = ROWS[title]
        chosen = {name: costs[name][scenario] for name in names}
        ours, *peers = (cost.wall_seconds for cost in chosen.values())
        return Row(title, round(ours / min(peers), 3), GOALS.get(title), chosen)

    return [row(title) for title in ROWS if title in titles]


def table(results: Sequence[Row]) -> list[str]:
    lines: list[Sequence[object]] = [("Scenario", "ratio", "goal", "", "wall s", "CPU s", "MB")]
    for row in results:
        goal = "" if row.goal is None else f"{row.goal} {'missed' if row.missed else 'met'}"
        start = (row.scenario, f"{row.ratio:.2f}", goal)
        for name, cost in row.costs.items():
            times = (f"{cost.wall_seconds:.1f}", f"{cost.cpu_seconds:.1f}")
            lines.append((*start, name, *times, round(cost.peak_mb)))
            start = ("", "", "")
    return summary.table(lines)


def chart(results: Sequence[Row]) -> str:
    """An SVG picture of wall times. Each scenario has its own scale."""
    shapes, y = [], _BAR
    for row in results:
        longest = max(cost.wall_seconds for cost in row.costs.values())
        shapes.append(f'<text x="10" y="{y + 11}" font-weight="bold">{row.scenario}</text>')
        shapes.append(f'<text x="10" y="{y + 11 + _BAR}">ratio {row.ratio:.2f}</text>')
        for (name, cost), colour in zip(row.costs.items(), _COLOURS, strict=False):
            width = _BARS * 0.9 * cost.wall_seconds / longest
            size = f'width="{width:.1f}" height="{_BAR - 2}"'
            shapes.append(f'<rect x="{_LEFT}" y="{y}" {size} fill="{colour}"/>')
            label = f"{cost.wall_seconds:.1f} s, {name}"
            shapes.append(f'<text x="{_LEFT + width + 6:.1f}" y="{y + 11}">{label}</text>')
            y += _BAR
        y += _BAR
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y}" '
        'font-family="sans-serif" font-size="12" style="background: white">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
