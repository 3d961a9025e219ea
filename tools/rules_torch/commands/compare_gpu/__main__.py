"""Judge a CUDA wheel on this machine's GPU: gpu_check.py, speed, training and PyTorch's tests.

Exits with 1 if a check fails, a workload is too slow, the losses leave the reference's, or the
reference passes a test that ours does not and no limit says why.
"""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rules_torch import errors
from rules_torch.commands.compare import environment, limits, options, report, timing, wheel
from rules_torch.commands.compare_gpu import losses, suite
from rules_torch.commands.compare_tests import outcomes
from rules_torch.pins import fetch, lock

GPU_CHECK = Path(__file__).parents[2] / "gpu_check.py"

# torch.utils.cpp_extension runs Ninja.
REQUIREMENTS = (*environment.TEST_REQUIREMENTS, "ninja==1.11.1.3")


def parse() -> argparse.Namespace:
    parser = options.parser("compare_gpu", __doc__)
    add = parser.add_argument
    add("files", nargs="*", help=f"any of {' '.join(suite.SHARES)} (all)")
    add("--jobs", type=options.count, default=os.cpu_count(), metavar="N", help="test processes")
    add("--seed", type=options.count, default=0, metavar="N", help="draws another sample (0)")
    add("--output", type=options.user_path, default="gpu-comparison", metavar="FOLDER")
    add("--reuse", action="store_true", help="take the reference's results from --output")
    add("--speed-only", action="store_true", help="stop after gpu_check.py and the timing")
    options.add_timing(parser)
    arguments = parser.parse_intermixed_args()
    if arguments.rounds and "quick" in re.split(r"[-+.]", arguments.ours.name):
        print("A quick wheel is not optimized, so it is not timed.")
        arguments.rounds = 0
    if arguments.speed_only and not arguments.rounds:
        parser.error("--speed-only needs a wheel that is not quick, and --rounds above 0.")
    if unknown := [name for name in arguments.files if name not in suite.SHARES]:
        parser.error(f"there is no sample of {unknown[0]}. Name any of {', '.join(suite.SHARES)}.")
    return arguments


def gpu_name() -> str:
    """Refuse a machine with no GPU before anything is installed."""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True).splitlines()[0]
    except (OSError, subprocess.CalledProcessError, IndexError) as error:
        raise errors.Error(
            f"nvidia-smi shows no GPU ({error}). Use a machine with one, or compare_tests."
        ) from None


def recorded(file: Path, key: list[Any], measure: Callable[[], Any] | None) -> Any:
    """Return what `measure` gives and keep it in `file`, or without it return what was kept."""
    if measure:
        result = measure()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"key": key, "result": result}), encoding="utf-8")
    kept = json.loads(file.read_bytes()) if file.is_file() else {}
    if kept.get("key") != key:
        raise errors.Error(f"{file} holds no results for {key}. Leave out --reuse.")
    return kept["result"]


def main() -> int:
    arguments = parse()
    known = limits.read(arguments.limits)
    names = arguments.files or list(suite.SHARES)
    key = [
        arguments.reference.name,
        gpu_name(),
        arguments.seed,
        {n: suite.SHARES[n] for n in names},
    ]
    record = arguments.output / "reference.json"
    if arguments.reuse:
        recorded(record, key, None)
    paths = [arguments.ours] + [arguments.reference] * bool(arguments.rounds or not arguments.reuse)
    wheels = [wheel.read(path) for path in paths]
    folder = fetch.tree(lock.named("pytorch")) / "test"
    with ThreadPoolExecutor() as pool:
        pythons = list(pool.map(lambda each: environment.install(each, REQUIREMENTS), wheels))

    def measure(python: Path, side: str) -> dict[str, Any]:
        tests = suite.Suite(python, folder, arguments.output / side, arguments.seed)
        trained = environment.probe(python, "train", gpu=True)
        return {"losses": trained, "tests": tests.run(names, arguments.jobs)}

    report.heading("gpu_check.py")
    variables = environment.variables(pythons[0], gpu=True)
    findings = int(subprocess.call([pythons[0], "-I", GPU_CHECK], env=variables) != 0)
    if arguments.rounds:
        findings += timing.judge(pythons, arguments.rounds, arguments.max_ratio, gpu=True)
    if arguments.speed_only:
        return report.verdict(findings)
    ours = measure(pythons[0], "ours")
    again = None if arguments.reuse else lambda: measure(pythons[1], "reference")
    reference = recorded(record, key, again)

    report.heading("training")
    findings += losses.compare(ours["losses"], reference["losses"])
    alone = suite.Suite(pythons[0], folder, arguments.output / "ours", arguments.seed)
    for name in names:
        report.heading(name)
        mine, theirs = ours["tests"][name], reference["tests"][name]
        lost = [test for tests in outcomes.regressions(mine, theirs).values() for test in tests]
        if lost := limits.account("tests", lost, known)[1]:
            print(f"run again alone: {len(lost)}", flush=True)
            mine |= alone.again_alone(name, lost)
        findings += outcomes.judge(name, mine, theirs, known, arguments.show)
    return report.verdict(findings)


if __name__ == "__main__":
    errors.run(main)
