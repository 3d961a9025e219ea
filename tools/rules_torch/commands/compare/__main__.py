"""Compare two PyTorch wheels: files, metadata, size, operators, configuration and CPU speed.

Exits with 1 if ours lacks something that no limit explains, is too slow, or computes other results.
"""

import argparse

from rules_torch import errors
from rules_torch.commands.compare import environment, limits, options, report, timing, wheel

_LARGE_FILE_BYTES = 10**7


def sizes(ours: wheel.Wheel, reference: wheel.Wheel) -> None:
    """Print the size of both wheels and of their large files."""
    pair = (ours, reference)
    rows = {
        "wheel": [each.path.stat().st_size for each in pair],
        "unpacked": [sum(each.sizes.values()) for each in pair],
    }
    for name in sorted(ours.sizes | reference.sizes):
        both = [each.sizes.get(name, 0) for each in pair]
        if max(both) >= _LARGE_FILE_BYTES:
            rows[name] = both
    report.heading("size")
    report.table("MB", {name: (a / 1e6, b / 1e6) for name, (a, b) in rows.items()})


def parse() -> argparse.Namespace:
    parser = options.parser("compare", __doc__)
    parser.add_argument(
        "--no-install", action="store_true", help="compare only files, metadata and size"
    )
    options.add_timing(parser)
    return parser.parse_args()


def main() -> int:
    arguments = parse()
    known, most = limits.read(arguments.limits), arguments.show
    ours, reference = wheel.read_pair(arguments.ours, arguments.reference)
    findings = report.sets("files", ours.sizes.keys(), reference.sizes.keys(), known, most)
    findings += report.sets("metadata", ours.metadata, reference.metadata, known, most)
    sizes(ours, reference)
    if arguments.no_install:
        return report.verdict(findings)

    pythons = [environment.install(ours), environment.install(reference)]
    mine, theirs = (environment.probe(python, "describe") for python in pythons)
    findings += report.sets("operators", set(mine["kernels"]), set(theirs["kernels"]), known, most)
    report.configuration(mine["config"], theirs["config"])
    if arguments.rounds:
        findings += timing.judge(pythons, arguments.rounds, arguments.max_ratio)
    return report.verdict(findings)


if __name__ == "__main__":
    errors.run(main)
