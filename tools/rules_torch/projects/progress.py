"""Turns Bazel's messages into a line now and then: how far the build is, and the time left."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_STEPS = re.compile(r"\[([\d,]+) / ([\d,]+)\]")
_RUNNING = re.compile(r"\] ([^;]+); \d+s.*?(?:\((\d+) actions[^)]*\))?$")
_SHOWN = ("Fetching ", "  downloading ", "  unpacking ", "Waiting for another", "WARNING: ")
_NOISE = re.compile(r"(Analyzing|Loading|Computing|INFO|DEBUG|Starting|Target|Use --verbose)|\s*$")
_EVERY_SECONDS = 15


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@dataclass
class Progress:
    # What to show if the build fails.
    messages: list[str] = field(default_factory=list)
    _samples: list[tuple[float, int]] = field(default_factory=list)
    _shown_at: float = 0

    def read(self, line: str, now: float) -> str | None:
        """Return what to print for a line of Bazel's that came `now` seconds into the build."""
        steps = _STEPS.match(line)
        if not steps:
            if line.startswith(_SHOWN) and "discarding analysis cache" not in line:
                return f"  {line}"
            self.messages += [] if _NOISE.match(line) else [line]
            return None
        done, total = (int(number.replace(",", "")) for number in steps.groups())
        self._samples.append((now, done))
        if now - self._shown_at < _EVERY_SECONDS or done == total:
            return None
        self._shown_at = now
        # The first steps are cheap or cached, so only the pace of the later half counts,
        # and only once it rests on some time and some steps.
        then, before = next(sample for sample in self._samples if sample[0] >= now / 2)
        pace = (now - then) / (done - before) if now >= 60 and done - before >= 5 else None
        left = f", about {duration(pace * (total - done))} left" if pace else ""
        running = _RUNNING.search(line)
        others = f", and {int(running[2]) - 1} more" if running and running[2] else ""
        return f"  {done} of {total} steps{left}" + (f": {running[1]}{others}" if running else "")
