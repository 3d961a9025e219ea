"""Explain a build from its execution log: cache hits, time, misses, and time on more cores.

Build with --execution_log_compact_file=LOG first. See docs/remote.md.
"""

from __future__ import annotations

import argparse
import math
import os
import sys
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.report import misses, simulation, summary, timeline
from rules_torch.errors import Error
from rules_torch.formats import execution_log


def _path(text: str) -> Path:
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), Path(text).expanduser())


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def number(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not 0 or more")
    return float(text)


def core_counts(text: str) -> list[int]:
    return [positive(part) for part in text.split(",")]


def pattern_and_count(text: str) -> tuple[str, int]:
    pattern, _, count = text.rpartition("=")
    return pattern, positive(count)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    add = parser.add_argument
    add("logs", nargs="+", type=_path, metavar="LOG", help="one build's log, or its parts in order")
    add("--against", type=_path, metavar="LOG", help="say what differs from this earlier build")
    add("--timeline", type=_path, metavar="SVG", help="draw the build")
    add("--min-hits", type=number, default=0, metavar="PERCENT", help="fail below this hit rate")
    add("--top", type=positive, default=10, metavar="N", help="rows of each table (default: 10)")
    add = parser.add_argument_group("simulation").add_argument
    add("--cores", type=core_counts, metavar="N,N", help="predict a cold build on so many cores")
    add(
        "--repeat",
        type=pattern_and_count,
        action="append",
        default=[],
        metavar="PATTERN=N",
        help="run the actions whose 'MNEMONIC OUTPUT' matches N times; the first match counts",
    )
    add(
        "--times",
        type=_path,
        nargs="+",
        default=[],
        metavar="LOG",
        help="take the times of cached actions from the builds that executed them",
    )
    add("--scale", type=number, default=1, help="multiply each measured time")
    add("--overhead", type=number, default=0, metavar="SECONDS", help="add this to each action")
    return parser


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    simulates = options.repeat or options.times or options.scale != 1 or options.overhead
    if simulates and not options.cores:
        parser.error("--repeat, --times, --scale and --overhead need a simulation. Pass --cores.")
    spawns = [spawn for log in options.logs for spawn in execution_log.read(log)]
    if options.cores:
        repeats = dict(options.repeat)
        earlier = [spawn for log in options.times for spawn in execution_log.read(log)]
        lines = simulation.describe(
            spawns, options.cores, repeats, options.scale, options.overhead, earlier
        )
    else:
        lines = summary.describe(spawns, options.top)
    if options.against:
        lines += ["", *misses.describe(execution_log.read(options.against), spawns, options.top)]
    print(*lines, sep="\n")
    if options.timeline:
        try:
            options.timeline.write_text(timeline.draw(spawns), encoding="utf-8")
        except OSError as error:
            raise Error(f"cannot write {options.timeline}: {error.strerror}") from error
    if summary.hit_rate(spawns) < options.min_hits:
        print(f"The hit rate is below {options.min_hits:g}%.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    errors.run(main)
