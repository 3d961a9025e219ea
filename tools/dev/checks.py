"""Run the project's checks with pinned tools. Every step runs, even after one has failed."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.launcher import ROOT, environment, invoke
from rules_torch.pins import fetch, lock

Command = list[str]
_SCRIPTS = ["tools/bazel", "tools/command", "tools/test"]
_OVERLAYS = ["bazel", "examples", "tests", "third_party", "toolchains"]


@dataclass(frozen=True)
class Options:
    """What the command line asks of the steps."""

    full: bool
    fix: bool
    pytest_arguments: Sequence[str]


def _python() -> str:
    return str(environment.python("python-tools", ["pypi-dev"], [ROOT / "tools"]))


def _program(bundle: str, path: str) -> str:
    return str(fetch.tree(lock.named(bundle)) / path)


def _ruff(options: Options) -> list[Command]:
    ruff = _program("pypi-dev", "scripts/ruff")
    return [
        *([[ruff, "check", "--fix-only", ".", *_SCRIPTS]] if options.fix else []),
        [ruff, "format", *([] if options.fix else ["--check"]), ".", *_SCRIPTS],
        [ruff, "check", ".", *_SCRIPTS],
    ]


def _buildifier(options: Options) -> list[Command]:
    # In its fixing mode, buildifier is silent about what it cannot fix.
    modes = [["-mode=fix", "-lint=fix"]] * options.fix + [["-mode=check", "-lint=warn"]]
    # buildifier's own search misses files named like overlay.BUILD.
    overlays = sorted(str(path) for top in _OVERLAYS for path in (ROOT / top).rglob("*.BUILD"))
    program = _program("buildifier", "bin/buildifier")
    return [[program, *mode, "-r", ".", *overlays] for mode in modes]


def _mypy(options: Options) -> list[Command]:
    return [[_python(), "-m", "mypy"]]


def _pytest(options: Options) -> list[Command]:
    full = ["--full"] if options.full else []
    return [[_python(), "-m", "pytest", *full, *options.pytest_arguments]]


def _bazel(options: Options) -> list[Command]:
    # Without the last flag, this would also build PyTorch's packages.
    return [invoke.command("test", "//...", "--build_tests_only")]


STEPS: dict[str, Callable[[Options], list[Command]]] = {
    "ruff": _ruff,
    "buildifier": _buildifier,
    "mypy": _mypy,
    "bazel": _bazel,
    "pytest": _pytest,
}


def parse(arguments: list[str]) -> tuple[list[str], Options]:
    """Return the chosen steps and their options."""
    parser = argparse.ArgumentParser(
        prog="tools/test",
        description=__doc__,
        epilog="Arguments after -- go to pytest, and select that step if none is named.",
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"any of {', '.join(STEPS)}")
    parser.add_argument("--full", action="store_true", help="also run the slow tests")
    parser.add_argument("--fix", action="store_true", help="let ruff and buildifier rewrite files")
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parsed, rest = parser.parse_intermixed_args(arguments[:split]), arguments[split + 1 :]
    for step in parsed.steps:
        if step not in STEPS:
            parser.error(f"there is no step {step!r}. The steps are: {', '.join(STEPS)}.")
    default = ["pytest"] if rest else ["ruff", "buildifier"] if parsed.fix else list(STEPS)
    return parsed.steps or default, Options(parsed.full, parsed.fix, rest)


def run(steps: Sequence[str], options: Options, folder: Path = ROOT) -> int:
    """Run the steps, print a summary, and return the exit status."""
    variables, summary, failed = environment.variables(), [], False
    for step in steps:
        print(f"== {step}", flush=True)
        start = time.monotonic()
        statuses = [subprocess.call(c, cwd=folder, env=variables) for c in STEPS[step](options)]
        failed |= any(statuses)
        verdict = "FAILED" if any(statuses) else "passed"
        summary.append(f"{step:<12}{verdict}{time.monotonic() - start:7.0f} s")
    print("", *summary, sep="\n")
    return int(failed)


def main() -> int:
    """Run the steps that the command line names."""
    os.environ.setdefault("RULES_TORCH_HOST_PYTHON", sys.executable)
    return run(*parse(sys.argv[1:]))
