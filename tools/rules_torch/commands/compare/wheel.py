"""What can be read from a wheel without installing it."""

import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from email.parser import BytesParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from rules_torch.errors import Error

# The fields that change what pip installs. The others only describe the package.
_FIELDS = ("Name", "Provides-Extra", "Requires-Python")


@dataclass(frozen=True)
class Wheel:
    """A wheel's listing and metadata."""

    path: Path
    python: str
    """The version that it installs on, such as `3.12`."""
    sizes: dict[str, int]
    """The unpacked size of each file outside `.dist-info`."""
    metadata: frozenset[str]
    """Lines such as `Requires-Dist: filelock`, spelled in one way."""


def read(path: Path) -> Wheel:
    """Read a wheel for CPython."""
    try:
        _, version, _, tags = parse_wheel_filename(path.name)
        with zipfile.ZipFile(path) as archive:
            files = [entry for entry in archive.infolist() if not entry.is_dir()]
            info = {
                entry.filename.partition("/")[2]: archive.read(entry)
                for entry in files
                if _is_dist_info(entry.filename)
            }
    except (OSError, InvalidWheelFilename, zipfile.BadZipFile) as error:
        raise Error(f"cannot read {path} as a wheel: {error}. Name a whole .whl file.") from error
    interpreter = min(tag.interpreter for tag in tags)
    if "METADATA" not in info or not interpreter.startswith("cp3"):
        raise Error(f"{path} is not a wheel for CPython with a METADATA file. Name a torch wheel.")
    lines = [
        f"Version: {version.public}",
        *_metadata(info["METADATA"]),
        *_entry_points(info.get("entry_points.txt", b"").decode()),
    ]
    return Wheel(
        path=path,
        python="3." + interpreter.removeprefix("cp3"),
        sizes={e.filename: e.file_size for e in files if not _is_dist_info(e.filename)},
        metadata=frozenset(lines),
    )


def read_pair(ours: Path, reference: Path) -> tuple[Wheel, Wheel]:
    """Read the two wheels to compare, and warn if their Pythons differ."""
    mine, theirs = read(ours), read(reference)
    if mine.python != theirs.python:
        print(
            f"warning: {ours.name} is for Python {mine.python} and {reference.name} for "
            f"{theirs.python}, so some differences will be the Pythons'. "
            f"Download the reference with pip's --python-version={mine.python}.",
            file=sys.stderr,
        )
    return mine, theirs


def _is_dist_info(name: str) -> bool:
    return name.partition("/")[0].endswith(".dist-info")


def _metadata(text: bytes) -> Iterator[str]:
    message = BytesParser().parsebytes(text)
    for field in _FIELDS:
        yield from (f"{field}: {value}" for value in message.get_all(field, []))
    for value in message.get_all("Requires-Dist", []):
        requirement = Requirement(value)
        requirement.name = canonicalize_name(requirement.name)
        yield f"Requires-Dist: {requirement}"


def _entry_points(text: str) -> Iterator[str]:
    group = ""
    for line in text.replace(" ", "").split():
        if line.startswith("["):
            group = line.strip("[]")
        else:
            yield f"{group}: {line}"
