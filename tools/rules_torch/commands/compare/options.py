"""The arguments that both comparing commands take."""

import argparse
import os
from pathlib import Path


def user_path(text: str) -> Path:
    """Resolve a path against the user's folder, which `bazel run` leaves."""
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), text).absolute()


def count(text: str) -> int:
    """Parse a number that is not negative."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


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
