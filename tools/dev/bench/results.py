"""Turns costs into rows, a table and a chart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dev.bench.measure import Cost
from rules_torch.commands.report import summary

PYTORCH, OURS, PLAIN = "PyTorch", "rules_torch", "setup.py"
PEERS = ("ccache", "sccache")


class Race(NamedTuple):
    """A scenario, who runs it, and the goal for our time over the best peer's."""

    scenario: str
    names: tuple[str, ...]
    goal: float
    workloads: tuple[str, ...] = (PYTORCH,)


_ALL = (OURS, *PEERS)
_EVERY, _CONV = (*_ALL, PLAIN), ("causal-conv1d",)
ROWS = {
    "headers": Race("extension-cold", _EVERY, 0.5, ("torch-scatter", "torch-sparse")),
    "four-archs": Race("four-archs", _EVERY, 0.5, ("flash-attn",)),
    "extension-cold": Race("extension-cold", _EVERY, 0.6, _CONV),
    "longest-chain": Race("longest-chain", _EVERY, 0.15, _CONV),
    "extension-add-arch": Race("extension-add-arch", _ALL, 0.45, _CONV),
    "add-torch": Race("add-torch", _ALL, 0.3, _CONV),
    "add-torch-new-gpus": Race("add-torch-new-gpus", _ALL, 0.3, _CONV),
    "extension-matrix": Race("extension-matrix", _ALL, 0.4, _CONV),
    "extension-matrix-plain": Race("extension-matrix", (OURS, PLAIN), 0.1, _CONV),
    "kernel-edit": Race("kernel-edit", _EVERY, 0.3, _CONV),
    "unchanged": Race("unchanged", _EVERY, 1.0, _CONV),
    "tiny-files": Race("extension-cold", (OURS, PLAIN), 1.5, ("tiny-files",)),
    "cold": Race("cold", _ALL, 0.7),
    # ccache keeps only whole nvcc calls, so it would compile every architecture again.
    "add-arch": Race("add-arch", (OURS, "sccache"), 0.55),
    # sccache has no base folder, so it would compile everything again.
    "fresh-clone": Race("fresh-clone", (OURS, "ccache"), 1.0),
    "first-edit": Race("first-edit", _ALL, 2.0),
    "edit": Race("edit", _ALL, 0.7),
}

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#999999")
_LEFT, _BARS, _BAR, _WIDTH = 160, 480, 14, 800


@dataclass(frozen=True)
class Row:
    """`ratio` is the first contender's time for the whole build, over the best of the others'."""

    workload: str
    scenario: str
    ratio: float
    goal: float
    floor_seconds: float
    missed: bool
    costs: dict[str, Cost]


def offered(workload: str, peers: Sequence[str]) -> list[str]:
    """The rows of a workload in which one of `peers` takes part."""
    fitting = {title: race for title, race in ROWS.items() if workload in race.workloads}
    return [title for title, race in fitting.items() if set(peers).intersection(race.names)]


def needs(contender: str, titles: Sequence[str]) -> set[str]:
    """The scenarios that a contender must run for the rows in `titles`."""
    return {ROWS[title].scenario for title in titles if contender in ROWS[title].names}


def rows(
    workload: str, costs: Mapping[str, Mapping[str, Cost]], titles: Sequence[str]
) -> list[Row]:
    """`costs` holds each contender's cost of each scenario."""

    def row(title: str) -> Row:
        race = ROWS[title]
        chosen = {name: costs[name][race.scenario] for name in race.names if name in costs}
        ours, *peers = chosen.values()
        best = min(peer.whole_seconds for peer in peers)
        ratio = round(ours.whole_seconds / best, 3)
        return Row(workload, title, ratio, race.goal, ours.floor_seconds, ratio > race.goal, chosen)

    return [row(title) for title in ROWS if title in titles]


def in_order(results: Sequence[Row]) -> list[Row]:
    """Group the rows by workload, in the order of the scenarios."""
    workloads, titles = [row.workload for row in results], list(ROWS)
    return sorted(results, key=lambda r: (workloads.index(r.workload), titles.index(r.scenario)))


def table(results: Sequence[Row]) -> list[str]:
    heads = ("Workload", "scenario", "ratio", "goal", "floor s", "", "whole s", "fixed s")
    lines: list[Sequence[object]] = [(*heads, "sample s", "CPU s", "MB")]
    for row in results:
        goal = f"{row.goal} {'missed' if row.missed else 'met'}"
        start = [row.workload, row.scenario, f"{row.ratio:.2f}", goal, f"{row.floor_seconds:.1f}"]
        for name, cost in row.costs.items():
            times = (cost.whole_seconds, cost.fixed_seconds, cost.wall_seconds, cost.cpu_seconds)
            lines.append((*start, name, *(f"{each:.1f}" for each in times), round(cost.peak_mb)))
            start = [""] * len(start)
    return summary.table(lines)


def chart(results: Sequence[Row]) -> str:
    """An SVG picture of the times. Each row has its own scale, and a line at its floor."""
    shapes, y = [], _BAR
    for row in results:
        longest = max(cost.whole_seconds for cost in row.costs.values())
        shapes.append(f'<text x="10" y="{y + 11}" font-weight="bold">{row.scenario}</text>')
        shapes.append(f'<text x="10" y="{y + 11 + _BAR}">{row.workload}: {row.ratio:.2f}</text>')
        top = y
        for (name, cost), colour in zip(row.costs.items(), _COLOURS, strict=False):
            width = _BARS * 0.9 * cost.whole_seconds / longest
            size = f'width="{width:.1f}" height="{_BAR - 2}"'
            shapes.append(f'<rect x="{_LEFT}" y="{y}" {size} fill="{colour}"/>')
            label = f"{cost.whole_seconds:.1f} s, {name}"
            shapes.append(f'<text x="{_LEFT + width + 6:.1f}" y="{y + 11}">{label}</text>')
            y += _BAR
        floor = _LEFT + _BARS * 0.9 * row.floor_seconds / longest
        shapes.append(f'<path d="M{floor:.1f} {top}V{y}" stroke="black"/>')
        y += _BAR
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y}" '
        'font-family="sans-serif" font-size="12" style="background: white">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
