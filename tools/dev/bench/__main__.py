"""Time our builds of PyTorch and of extensions against CMake and setup.py, with compiler caches.

Use an idle machine. The exit status is 1 if a ratio misses its goal.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dev.bench import extensions, measure, record, results, sample, scaling, scenarios, workload
from dev.bench.bazel_side import Ours
from dev.bench.cmake_side import Peer
from dev.bench.extension_builders import SetupPy, WheelCommand
from dev.bench.stage import Stage
from rules_torch import errors
from rules_torch.commands.report import summary
from rules_torch.launcher import invoke


def _output(text: str) -> Path:
    path = invoke.working_directory() / Path(text).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{path} is not a file in an existing folder")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__, allow_abbrev=False)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--quick", action="store_true", help="smaller samples")
    kind.add_argument("--scaling", action="store_true", help="measure Bazel's analysis instead")
    some: dict[str, Any] = {"nargs": "+", "metavar": "NAME", "help": "just these of: %(choices)s"}
    parser.add_argument("--only", choices=results.ROWS, **some)
    parser.add_argument("--seed", default="0", help="draws another sample")
    for option, choices in {"--parts": sample.PARTS, "--projects": extensions.PROJECTS}.items():
        parser.add_argument(option, choices=choices, default=list(choices), **some)
    peers = [*results.PEERS, results.PLAIN]
    parser.add_argument("--peers", choices=peers, default=peers, **some)
    parser.add_argument("--json", type=_output, metavar="FILE", help="also write the rows here")
    parser.add_argument("--resume", action="store_true", help="run only what --json's file lacks")
    parser.add_argument("--chart", type=_output, metavar="FILE.svg", help="draw the times")
    parser.add_argument("--keep", action="store_true", help="keep the build trees and their logs")
    return parser


def _race[C: (scenarios.Contender, extensions.Contender)](
    name: str,
    contenders: Sequence[C],
    run: Callable[[C, set[str]], Iterator[tuple[str, measure.Cost]]],
    titles: Sequence[str],
) -> Iterator[results.Row]:
    """Yield each row as soon as all its contenders have run."""
    costs: dict[str, dict[str, measure.Cost]] = {}
    names = {each.name for each in contenders}
    for each in contenders:
        if not (wanted := results.needs(each.name, titles)):
            continue
        with contextlib.closing(each):
            for scenario, cost in run(each, wanted):
                times = f"{cost.wall_seconds:.1f} s, or {cost.whole_seconds:.1f} s for the whole"
                parts = f"fixed {cost.fixed_seconds:.1f}, floor {cost.floor_seconds:.1f}"
                print(f"{name}, {each.name}, {scenario}: {times} ({parts})", file=sys.stderr)
                costs.setdefault(each.name, {})[scenario] = cost
        ready = [
            title
            for title in titles
            if costs.keys() >= names.intersection(results.ROWS[title].names)
        ]
        yield from results.rows(name, costs, ready)
        titles = [title for title in titles if title not in ready]


def _pytorch(
    stage: Stage, parts: Sequence[str], titles: Sequence[str], peers: Sequence[str]
) -> Iterator[results.Row]:
    if {"edit", "first-edit"} & set(titles) and "aten" not in parts:
        raise errors.Error("the edited file is one of ATen's. Add `aten` to --parts.")
    print("Fetching the tools, and drawing the sample", file=sys.stderr)
    wanted = {results.ROWS[title].scenario for title in titles}
    stage.prepare(scenarios.variants(wanted), parts)
    targets = stage.workloads[scenarios.FIRST].targets
    files = sum(len(group) for target in targets for group in target.groups)
    print(f"{files} files, {stage.jobs} jobs", file=sys.stderr)
    groups = [group for target in targets if target.stratum == "aten" for group in target.groups]
    edited = max(groups, key=len, default=[""])[0].removeprefix(f"{workload.SOURCE}/")

    # We go first, because the peers take generated files from our build.
    contenders: list[scenarios.Contender] = [
        Ours(stage, results.OURS),
        *(Peer(stage, name) for name in results.PEERS if name in peers),
    ]
    return _race(
        results.PYTORCH, contenders, lambda c, some: scenarios.run(c, edited, some), titles
    )


def _extension(
    stage: Stage, name: str, titles: Sequence[str], peers: Sequence[str], quick: bool
) -> Iterator[results.Row]:
    project = extensions.project(stage, name, quick)
    contenders: list[extensions.Contender] = [
        WheelCommand(stage, project, results.OURS),
        *(SetupPy(stage, project, peer, peer * (peer != results.PLAIN)) for peer in peers),
    ]
    return _race(name, contenders, lambda c, some: extensions.run(c, some, quick), titles)


def _rows(args: argparse.Namespace, stage: Stage) -> list[results.Row]:
    """Run the workloads in turn, and record each row when it is whole."""
    parts = sorted(set(args.parts))
    settings = {"quick": args.quick, "seed": args.seed, "parts": parts, "cores": stage.jobs}
    rows = record.read(args.json, settings) if args.resume else []
    peers = sorted(set(args.peers))
    for name in (*args.projects, results.PYTORCH):
        offered = results.offered(name, peers)
        done = {row.scenario for row in rows if row.workload == name}
        if titles := [t for t in args.only or offered if t in offered and t not in done]:
            if name == results.PYTORCH:
                race = _pytorch(stage, parts, titles, peers)
            else:
                race = _extension(stage, name, titles, peers, args.quick)
            for row in race:
                rows.append(row)
                if args.json:
                    record.write(args.json, settings, rows)
    return results.in_order(rows)


@contextlib.contextmanager
def _scratch(keep: bool) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bench-", delete=not keep) as folder:
        if keep:
            print(f"Working in {folder}", file=sys.stderr)
        yield Path(folder).resolve()


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    if args.scaling and (args.chart or args.only):
        parser.error("--chart and --only are about the scenarios, which --scaling does not run")
    if args.resume and (args.scaling or not args.json):
        parser.error("--resume goes on with the scenarios that --json names a file of")
    jobs = len(os.sched_getaffinity(0))
    if (load := os.getloadavg()[0]) > jobs / 2:
        print(f"warning: the load is {load:.1f}, so the times may mean little", file=sys.stderr)
    measure.adopt_servers()
    with _scratch(args.keep) as folder:
        if args.scaling:
            records, missed = [asdict(each) for each in scaling.run(folder)], False
            lines = summary.table([list(records[0]), *(list(each.values()) for each in records)])
            if args.json:
                args.json.write_text(json.dumps(records, indent=1) + "\n", encoding="utf-8")
        else:
            rows = _rows(args, Stage(folder, jobs, 100 if args.quick else 25, args.seed))
            lines, missed = results.table(rows), any(row.missed for row in rows)
            if args.chart:
                args.chart.write_text(results.chart(rows), encoding="utf-8")
        # Before the build trees are removed, which takes minutes on some disks.
        print("\n".join(lines), flush=True)
    return int(missed)


if __name__ == "__main__":
    errors.run(main)
