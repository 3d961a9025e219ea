"""A project's files: a folder, an sdist, or NAME==VERSION on the package index."""

from __future__ import annotations

import re
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import archive
from rules_torch.pins.resolve import sdist

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*==\s*(\S+)")


def locate(text: str, here: Path, scratch: Path) -> Path:
    """Return the project's top folder. An sdist is unpacked into `scratch`."""
    path = here / Path(text).expanduser()
    if not path.exists():
        match = _REQUIREMENT.fullmatch(text.strip())
        if not match:
            raise Error(f"there is no {path}. Give a folder, an sdist, or NAME==VERSION.")
        path = sdist.download(match[1], f"=={match[2]}")
    if path.suffix == ".whl":
        raise Error(f"{path.name} is built already. Give the project's folder or sdist.")
    if path.is_file():
        archive.extract(path, scratch / "sdist", strip="*", keep_times=True)
        path = scratch / "sdist"
    if not any((path / name).is_file() for name in ("setup.py", "pyproject.toml")):
        raise Error(
            f"{text} has neither setup.py nor pyproject.toml. Name the folder that has one."
        )
    return path.resolve()
