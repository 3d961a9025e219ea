"""Run one of PyTorch's test files, and read the outcome of each test."""

import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from rules_torch.commands.compare import environment, limits, report
from rules_torch.errors import Error

PASSED, FAILED, SKIPPED = OUTCOMES = ("passed", "failed", "skipped")

_PLUGIN = Path(__file__).with_name("plugin")


def workers(count: int) -> list[str]:
    """pytest's flags. Even one process is a worker of xdist, which replaces it after a crash."""
    return [f"--numprocesses={count}", "--max-worker-restart=100"]


def run(
    python: Path, test_file: Path, arguments: list[str], results: Path, gpu: bool = False
) -> dict[str, str]:
    """Return each test's outcome. The JUnit file is `results`, and the log lies beside it."""
    results.parent.mkdir(parents=True, exist_ok=True)
    results.unlink(missing_ok=True)
    log = results.with_suffix(".log")
    variables = environment.variables(python, gpu) | {
        "PYTHONPATH": str(_PLUGIN),
        "PYTHONPYCACHEPREFIX": str(results.parent / "bytecode"),
    }
    if gpu:
        variables |= {
            "OMP_NUM_THREADS": "2",
            "OMP_WAIT_POLICY": "PASSIVE",
            "PYTORCH_TESTING_DEVICE_ONLY_FOR": "cuda",
        }
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        status = subprocess.run(
            [
                *(str(python), "-P", "-m", "pytest", "-p", "rules_torch_sample", str(test_file)),
                *(f"--junitxml={results}", "-o", f"cache_dir={scratch}/cache"),
                *arguments,
            ],
            # The sources lie in the store, which nothing may write to.
            cwd=scratch,
            env=variables,
            stdout=output,
            stderr=subprocess.STDOUT,
        ).returncode
    if not results.exists():
        raise Error(f"pytest ended with status {status} and wrote no results. See {log}.")
    return read(results, test_file.name)


def read(results: Path, file_name: str) -> dict[str, str]:
    """Read a JUnit file. A file that cannot be imported is one failed test there."""
    outcomes: dict[str, str] = {}
    for case in ElementTree.parse(results).iter("testcase"):
        group = case.get("classname", "").rpartition(".")[2]
        name = f"{file_name}::{group}::{case.get('name')}"
        tags = {child.tag for child in case}
        if tags & {"error", "failure"}:
            outcomes[name] = FAILED
        else:
            outcomes.setdefault(name, SKIPPED if "skipped" in tags else PASSED)
    return outcomes


def regressions(ours: dict[str, str], reference: dict[str, str]) -> dict[str, list[str]]:
    """The tests that only the reference passes, by their outcome with ours."""
    found: dict[str, list[str]] = {}
    for name, outcome in reference.items():
        if outcome == PASSED and ours.get(name) != PASSED:
            found.setdefault(ours.get(name, "not run"), []).append(name)
    return found


def judge(
    name: str, ours: dict[str, str], reference: dict[str, str], known: list[limits.Limit], most: int
) -> int:
    """Print how one file's outcomes compare, and return the number of findings."""
    for side, results in {"reference": reference, "ours": ours}.items():
        counts = Counter(results.values())
        print(f"{side}:", ", ".join(f"{counts[each]} {each}" for each in OUTCOMES), flush=True)
    if PASSED not in reference.values():
        raise Error(
            f"the reference passes no test of {name}, so there is nothing to compare. "
            "Check the selection, and see its log in the output folder."
        )
    findings = sum(
        report.lost("tests", f"{outcome} with ours", names, known, most)
        for outcome, names in regressions(ours, reference).items()
    )
    gains = [test for tests in regressions(reference, ours).values() for test in tests]
    report.listing("passed only with ours", sorted(gains), most)
    return findings
