"""Time our build of a slice of PyTorch against CMake with Ninja, under ccache and under sccache.

Use an idle machine. The exit status is 1 if a ratio misses its goal.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from dev.bench import measure, results, scaling, scenarios, workload
from dev.bench.ours import Ours
from dev.bench.peer import Peer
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
    kind.add_argument("--quick", action="store_true", help="one file in 100, not one in 25")
    kind.add_argument("--scaling", action="store_true", help="measure Bazel's analysis instead")
    parser.add_argument("--only", nargs="+", choices=results.ROWS, help="run just these scenarios")
    parser.add_argument("--json", type=_output, metavar="FILE", help="also write the rows here")
    parser.add_argument("--chart", type=_output, metavar="FILE.svg", help="draw the wall times")
    parser.add_argument("--keep", action="store_true", help="keep the build trees and their logs")
    return parser


def _race(stage: Stage, titles: Sequence[str]) -> list[results.Row]:
    print("Fetching the tools, and reading the workload", file=sys.stderr)
    stage.prepare(scenarios.VARIANTS)
    targets = stage.workloads[scenarios.FIRST].targets
    print(f"{sum(len(t.sources) for t in targets)} compiles, {stage.jobs} jobs", file=sys.stderr)
    (aten,) = (target for target in targets if target.name.endswith("_aten"))
    edited = aten.sources[0].removeprefix(f"{workload.SOURCE}/")

    # We go first, because the peers take their dependencies' headers from our build.
    contenders: list[scenarios.Contender] = [
        Ours(stage, results.OURS),
        Ours(stage, results.UNBATCHED, "--batching=false"),
        *(Peer(stage, name, name) for name in results.PEERS),
        Peer(stage, results.UNITY, "ccache", unity=True),
    ]
    costs: dict[str, dict[str, measure.Cost]] = {}
    for each in contenders:
        if not (wanted := results.needs(each.name, titles)):
            continue
        with contextlib.closing(each):
            for scenario, cost in scenarios.run(each, edited, wanted):
                print(f"{each.name}, {scenario}: {cost.wall_seconds:.1f} s", file=sys.stderr)
                costs.setdefault(each.name, {})[scenario] = cost
    return results.rows(costs, titles)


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
    jobs = len(os.sched_getaffinity(0))
    if (load := os.getloadavg()[0]) > jobs / 2:
        print(f"warning: the load is {load:.1f}, so the times may mean little", file=sys.stderr)
    measure.adopt_servers()
    with _scratch(args.keep) as folder:
        if args.scaling:
            records, missed = [asdict(each) for each in scaling.run(folder)], False
            lines = summary.table([list(records[0]), *(list(each.values()) for each in records)])
        else:
            stage = Stage(folder, "quick" if args.quick else "full", jobs)
            rows = _race(stage, args.only or list(results.ROWS))
            records, missed = [asdict(row) for row in rows], any(row.missed for row in rows)
            lines = results.table(rows)
            if args.chart:
                args.chart.write_text(results.chart(rows), encoding="utf-8")
        # Before the build trees are removed, which takes minutes on some disks.
        print("\n".join(lines), flush=True)
        if args.json:
            args.json.write_text(json.dumps(records, indent=1) + "\n", encoding="utf-8")
    return int(missed)


if __name__ == "__main__":
    errors.run(main)
