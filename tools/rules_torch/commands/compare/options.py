"""The arguments that the comparing commands share."""

import argparse
import os
from contextlib import suppress
from pathlib import Path


def user_path(text: str) -> Path:
    """Resolve a path against the user's folder, which `bazel run` leaves."""
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), text).absolute()


def count(text: str) -> int:
    """Parse a number that is not negative."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _ratio(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number, such as 1.05")


def add_timing(parser: argparse.ArgumentParser) -> None:
    """Add the options of `timing.judge`."""
    add = parser.add_argument
    add("--rounds", type=count, default=3, metavar="N", help="of timing, 0 for none (3)")
    add("--max-ratio", type=_ratio, default=1.05, metavar="X", help="of our time to theirs (1.05)")


def parser(program: str, description: str | None) -> argparse.ArgumentParser:
    """Return a parser for two wheels, the limits and the length of lists."""
    result = argparse.ArgumentParser(prog=program, description=description, allow_abbrev=False)
    result.add_argument("ours", type=user_path, help="the wheel to judge")
    result.add_argument("reference", type=user_path, help="the wheel that it should replace")
    result.add_argument(
        "--limits",
        type=user_path,
        action="append",
        default=[],
        metavar="FILE",
        help="a TOML file of known differences; may be repeated",
    )
    result.add_argument(
        "--show", type=count, default=40, metavar="N", help="names per list, 0 for all (40)"
    )
    return result
