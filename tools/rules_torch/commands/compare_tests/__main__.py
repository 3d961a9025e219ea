"""Run PyTorch's own tests, on the CPU, with two wheels, and print the differences.

Exits with 1 if the reference passes a test that ours fails, skips or lacks, and no limit says why.
"""

import argparse
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.compare import environment, limits, options, report, wheel
from rules_torch.commands.compare_tests import outcomes
from rules_torch.pins import fetch, lock

DEFAULT_FILES = [
    "test_torch.py",
    "test_autograd.py",
    "test_nn.py",
    "test_linalg.py",
    "test_sparse_csr.py",
    "test_mkldnn.py",
]


def parse() -> argparse.Namespace:
    parser = options.parser("compare_tests", __doc__)
    parser.add_argument(
        "files",
        nargs="*",
        default=DEFAULT_FILES,
        help=f"files in PyTorch's test folder ({' '.join(DEFAULT_FILES)})",
    )
    parser.add_argument("-k", metavar="EXPRESSION", default="", help="select tests, as in pytest")
    parser.add_argument(
        "--jobs", type=options.count, default=1, metavar="N", help="test processes (1)"
    )
    parser.add_argument(
        "--source", type=options.user_path, metavar="FOLDER", help="PyTorch's tree (the pinned one)"
    )
    parser.add_argument(
        "--output",
        type=options.user_path,
        default="test-comparison",
        metavar="FOLDER",
        help="for logs and JUnit files (test-comparison)",
    )
    return parser.parse_intermixed_args()


def test_files(source: Path, names: list[str]) -> list[Path]:
    """Find the files before anything slow starts."""
    folder = source / "test"
    for name in names:
        if not (folder / name).is_file():
            raise errors.Error(f"there is no {name} in {folder}. Name a file like test_torch.py.")
    return [folder / name for name in names]


def main() -> int:
    arguments = parse()
    known = limits.read(arguments.limits)
    mine, theirs = wheel.read_pair(arguments.ours, arguments.reference)
    files = test_files(arguments.source or fetch.tree(lock.named("pytorch")), arguments.files)
    pythons = {"reference": environment.install(theirs), "ours": environment.install(mine)}
    flags = ["-k", arguments.k, *outcomes.workers(arguments.jobs)]

    findings = 0
    for name, file in zip(arguments.files, files, strict=True):
        report.heading(name)
        results = {}
        for side, python in pythons.items():
            junit = arguments.output / side / f"{name.removesuffix('.py').replace('/', '.')}.xml"
            results[side] = outcomes.run(python, file, flags, junit)
        findings += outcomes.judge(
            name, results["ours"], results["reference"], known, arguments.show
        )
    return report.verdict(findings)


if __name__ == "__main__":
    errors.run(main)
