"""Run one of PyTorch's test files, and read the outcome of each test."""

import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from rules_torch.compare import environment
from rules_torch.errors import Error

PASSED, FAILED, SKIPPED = OUTCOMES = ("passed", "failed", "skipped")


def run(python: Path, test_file: Path, arguments: list[str], results: Path) -> dict[str, str]:
    """Return each test's outcome. The JUnit file is `results`, and the log lies beside it."""
    results.parent.mkdir(parents=True, exist_ok=True)
    results.unlink(missing_ok=True)
    log = results.with_suffix(".log")
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        status = subprocess.run(
            [
                *(str(python), "-P", "-m", "pytest", str(test_file)),
                *(f"--junitxml={results}", "-o", f"cache_dir={scratch}/cache"),
                *arguments,
            ],
            # The sources lie in the store, which nothing may write to.
            cwd=scratch,
            env=environment.variables() | {"PYTHONPYCACHEPREFIX": str(results.parent / "bytecode")},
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
