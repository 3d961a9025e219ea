"""A project's files: a folder, an sdist, or NAME==VERSION on the package index."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import archive
from rules_torch.pins.resolve import sdist

MOST_GIGABYTES = 4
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
        archive.extract(path, scratch / "sdist", strip="*")
        path = scratch / "sdist"
    if not any((path / name).is_file() for name in ("setup.py", "pyproject.toml")):
        system = " CMake projects are not supported." * (path / "CMakeLists.txt").is_file()
        raise Error(f"{text} has neither setup.py nor pyproject.toml at its top.{system}")
    return path.resolve()


def _is_no_source(path: Path) -> bool:
    is_output = path.name.startswith("bazel-") and path.is_symlink()
    is_environment = (path / "pyvenv.cfg").is_file() or (path / "conda-meta").is_dir()
    # A link to a folder above it would never end.
    loops = path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())
    return is_output or is_environment or loops or not (path.is_file() or path.is_dir())


def copy(project: Path, destination: Path) -> None:
    """Make the copy that setup.py may change."""
    found, size = [], 0
    for folder, folders, names in os.walk(project, followlinks=True):
        folders[:] = [name for name in folders if not _is_no_source(Path(folder, name))]
        folders[:] = [
            name for name in folders if not destination.is_relative_to(Path(folder, name))
        ]
        files = [Path(folder, name) for name in names if not _is_no_source(Path(folder, name))]
        found.append((Path(folder), files))
        size += sum(file.stat().st_size for file in files)
        if size > MOST_GIGABYTES * 1e9:
            raise Error(f"{project} is over {MOST_GIGABYTES} GB. Build from its sdist instead.")
    for path, files in found:
        (destination / path.relative_to(project)).mkdir(parents=True)
        for file in files:
            copied = Path(shutil.copy(file, destination / file.relative_to(project)))
            copied.chmod(copied.stat().st_mode | 0o200)
