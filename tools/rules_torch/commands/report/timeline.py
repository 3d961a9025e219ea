"""Draw a build as an SVG picture: a bar for each action, a row for each that ran at once."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from html import escape

from rules_torch.commands.report import schedule, summary
from rules_torch.formats.execution_log import Spawn

_WIDTH, _MARGIN, _LINE, _TICKS = 1000, 20, 18, 5
# Told apart with any colour blindness. The last two are for the remaining kinds and cache hits.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_OTHER, _CACHED = "#777777", "#d4d4d4"


def rows(spawns: Sequence[Spawn]) -> dict[Spawn, int]:
    """Give each spawn the first row that is free when it starts."""
    placed: dict[Spawn, int] = {}
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for spawn in sorted(spawns, key=lambda spawn: spawn.start):
        while busy and busy[0][0] <= spawn.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        placed[spawn] = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (spawn.start + spawn.duration, placed[spawn]))
    return placed


def draw(spawns: Sequence[Spawn]) -> str:
    """Return the picture. A bar's tooltip names its action; the critical path is outlined."""
    placed = rows(spawns)
    begin = min((spawn.start for spawn in spawns), default=0)
    span = max((spawn.start + spawn.duration - begin for spawn in spawns), default=0) or 1
    count = max(placed.values(), default=0) + 1
    pitch, scale = max(2, min(24, 600 // count)), (_WIDTH - 2 * _MARGIN) / span
    times: Counter[str] = Counter()
    for spawn in spawns:
        times[spawn.mnemonic] += 0 if spawn.cached else round(1000 * spawn.duration) + 1
    colours = dict(zip((kind for kind, _ in (+times).most_common()), _COLOURS, strict=False))
    critical = {
        t.spawn for t in schedule.critical_path(schedule.graph(spawns, lambda s: s.duration))
    }

    shapes = []
    for spawn, row in placed.items():
        fill = _CACHED if spawn.cached else colours.get(spawn.mnemonic, _OTHER)
        title = f"{spawn.title}: {summary.duration(spawn.duration)}, {spawn.runner}"
        shapes.append(
            f'<rect x="{_MARGIN + (spawn.start - begin) * scale:.1f}" y="{_MARGIN + row * pitch}" '
            f'width="{max(spawn.duration * scale - 0.5, 0.5):.1f}" height="{pitch * 0.85:.1f}" '
            f'fill="{fill}" stroke="{"black" if spawn in critical else "none"}">'
            f"<title>{escape(title)}</title></rect>"
        )
    y = _MARGIN + count * pitch + _LINE
    for tick in range(_TICKS + 1):
        time, anchor = span * tick / _TICKS, {0: "start", _TICKS: "end"}.get(tick, "middle")
        place = f'x="{_MARGIN + time * scale:.1f}" y="{y}" text-anchor="{anchor}"'
        shapes.append(f"<text {place}>{summary.duration(time)}</text>")
    x, y = _MARGIN, y + 2 * _LINE
    for name, colour in {**colours, "other": _OTHER, "cached": _CACHED}.items():
        shapes.append(f'<circle cx="{x + 5}" cy="{y - 4}" r="5" fill="{colour}"/>')
        shapes.append(f'<text x="{x + 14}" y="{y}">{escape(name)}</text>')
        x += 30 + 7 * len(name)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + _MARGIN}" '
        'font-family="sans-serif" font-size="12" style="background: white">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
