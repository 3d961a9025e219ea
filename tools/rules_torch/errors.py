"""The base exception, and the entry point that prints it without a traceback."""

from __future__ import annotations

import sys
from collections.abc import Callable


class Error(Exception):
    """A failure that the user can act on. The message names the value, the cause and the fix."""


def run(main: Callable[[], int | None]) -> None:
    """Run a program's `main` and exit with its status."""
    try:
        sys.exit(main() or 0)
    except Error as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
