"""The pip of the Python that is running."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.fetch.transfer import UnavailableError


def command() -> list[str]:
    """The command that runs pip."""
    # By its path: this process may have found pip in a folder that a new one would not search.
    if (spec := importlib.util.find_spec("pip")) and spec.origin:
        return [sys.executable, os.path.dirname(spec.origin)]
    # Distributions move ensurepip's wheel out of the standard library.
    folders = [Path(os.__file__).parent / "ensurepip" / "_bundled"]
    folders += [Path("/usr/share/python-wheels"), *Path("/usr/share").glob("python3*-wheels")]
    for folder in folders:
        for wheel in sorted(folder.glob("pip-*.whl")):
            return [sys.executable, str(wheel / "pip")]
    raise UnavailableError(
        f"{sys.executable} has neither pip nor ensurepip. Install your system's python3-pip."
    )


def toml_reader() -> Any:
    """pip's own copy of what Python has had as `tomllib` since 3.11."""
    sys.path.append(os.path.dirname(command()[1]))
    try:
        return importlib.import_module("pip._vendor.tomli")
    except ImportError:
        raise Error(
            f"the pip of {sys.executable} is too old to read uv's settings. "
            "Upgrade it to 21.2 or later, or set UV_NO_CONFIG=1."
        ) from None
