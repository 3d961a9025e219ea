"""How Bazel's analysis grows with the architectures and with the number of files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dev.bench import measure
from rules_torch.launcher import invoke

# About what PyTorch's CUDA wheel has, generated files included.
_FILES = {"cpp": 1500, "cu": 350, "h": 9000}
_TARGETS = 20
_REPEATS = 3

_BUILD = """\
load("//bazel:defs.bzl", "cpp_library", "cpp_shared_library", "cuda_library")

PARTS = [str(number) for number in range({count})]

cpp_library(name = "h", hdrs = glob(["*/*.h"]), includes = ["."])

[
    (
        cpp_library(name = "cpp" + n, srcs = glob([n + "/*.cpp"]), batch_size = 12, deps = [":h"]),
        cuda_library(name = "cu" + n, srcs = glob([n + "/*.cu"]), batch_size = 6, deps = [":h"]),
    )
    for n in PARTS
]

cpp_shared_library(name = "all", deps = [kind + n for kind in ("cpp", "cu") for n in PARTS])
"""


@dataclass(frozen=True)
class Analysis:
    """`seconds` covers loading and analysis in a new server. `heap_mb` is what stays in use."""

    scenario: str
    actions: int
    seconds: float
    heap_mb: float


def write_package(folder: Path, times: int) -> None:
    """Write a package of empty files, `times` as many as PyTorch has."""
    for part in range(times * _TARGETS):
        (folder / str(part)).mkdir(parents=True)
        for extension, count in _FILES.items():
            for number in range(round(count / _TARGETS)):
                (folder / str(part) / f"{number}.{extension}").touch()
    (folder / "BUILD.bazel").write_text(_BUILD.format(count=times * _TARGETS))


def _analyse(scenario: str, folder: Path, arguments: Sequence[str]) -> Analysis:
    events = folder / "events.json"
    # Asking for a memory profile makes Bazel collect its garbage before it counts.
    options = [f"--build_event_json_file={events}", f"--memory_profile={os.devnull}"]
    steps = [["build", "--nobuild", *options, *arguments], ["shutdown"]]
    commands = [measure.bazel(folder / "output", *step) for step in steps]
    measure.run(commands, folder / "workspace", os.environ, folder / "log")
    records = map(json.loads, events.read_text(encoding="utf-8").splitlines())
    (metrics,) = (record["buildMetrics"] for record in records if "buildMetrics" in record)
    return Analysis(
        scenario,
        int(metrics["actionSummary"]["actionsCreated"]),
        int(metrics["timingMetrics"]["analysisPhaseTimeInMs"]) / 1000,
        round(int(metrics["memoryMetrics"]["usedHeapSizePostBuild"]) / 1e6, 1),
    )


def run(folder: Path) -> Iterator[Analysis]:
    """Yield the quickest of a few analyses of each case. The first also sets up repositories."""
    workspace = invoke.copy_workspace(folder / "workspace")
    cases = {
        "PyTorch, 1 architecture": ["//:wheel", "--config=sm90"],
        "PyTorch, 7 architectures": ["//:wheel"],
    }
    for times in (1, 10):
        write_package(workspace / f"synthetic{times}", times)
        cases[f"{times}x PyTorch's files, 7 architectures"] = [f"//synthetic{times}:all"]
    for scenario, arguments in cases.items():
        runs = [_analyse(scenario, folder, [*arguments, "--config=cu121"]) for _ in range(_REPEATS)]
        yield min(runs, key=lambda analysis: analysis.seconds)
