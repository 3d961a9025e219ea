"""Print the seconds that `import torch` takes and each workload's result, then take turns.

The argument is `cpu` or `gpu`. A turn reads a workload's name, runs it for a moment, and prints its
best time.
"""

import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from typing import Any

started = time.perf_counter()
import torch  # noqa: E402

IMPORT_SECONDS = time.perf_counter() - started

_SECONDS_PER_TURN = 0.1


def best_time(workload: Callable[[], Any], finish: Callable[[], None]) -> float:
    times: list[float] = []
    while sum(times) < _SECONDS_PER_TURN:
        start = time.perf_counter()
        workload()
        finish()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    (device,) = sys.argv[1:]
    finish = torch.cuda.synchronize if device == "gpu" else lambda: None
    # MKL and oneDNN may print, so the answers get the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # A probe runs isolated, where it cannot import its neighbours.
    listed = runpy.run_path(os.path.join(os.path.dirname(__file__), f"{device}_workloads.py"))
    workloads, results = {}, {}
    for prepare in listed["WORKLOADS"]:
        name = prepare.__name__.replace("_", " ")
        torch.manual_seed(0)
        workloads[name] = prepare()
        results[name] = workloads[name]().double().abs().sum().item()
    print(json.dumps({"import": IMPORT_SECONDS, "results": results}), file=answers)
    for line in sys.stdin:
        print(best_time(workloads[line.strip()], finish), file=answers)


if __name__ == "__main__":
    main()
