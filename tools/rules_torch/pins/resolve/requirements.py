"""The wheels that pip would install for some requirements, from the user's package indexes."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from pip._internal.models.link import Link

from rules_torch.errors import Error
from rules_torch.pins.fetch import download
from rules_torch.pins.lock import Package
from rules_torch.pins.resolve.index import File, Index


def choose(pip: Callable[..., None], requirements: Sequence[str]) -> list[Package]:
    """`pip` runs pip with the given arguments, for the Python that the wheels are for."""
    index = Index()
    constraints: set[str] = set()
    while True:
        chosen = _dry_run(pip, requirements, sorted(constraints))
        named = [each for each in chosen if not each["is_direct"]]
        more = {text for each in named for text in index.constraints(*_identity(each))}
        if more <= constraints:
            return [_package(index, each) for each in chosen]
        constraints |= more


def _dry_run(
    pip: Callable[..., None], requirements: Sequence[str], constraints: Sequence[str]
) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        report, limits = Path(folder, "report.json"), Path(folder, "constraints.txt")
        limits.write_text("\n".join(constraints), encoding="utf-8")
        options = ["--dry-run", "--ignore-installed", "--only-binary=:all:", "--no-cache-dir"]
        pip(
            "install", *options, f"--constraint={limits}", f"--report={report}", "--", *requirements
        )
        return list(json.loads(report.read_bytes())["install"])


def _identity(entry: Mapping[str, Any]) -> tuple[str, str, str]:
    """The project, version and file name of an entry of pip's report."""
    metadata, link = entry["metadata"], Link(entry["download_info"]["url"])
    return canonicalize_name(metadata["name"]), metadata["version"], link.filename


def _package(index: Index, entry: Mapping[str, Any]) -> Package:
    (name, version, file), origin = _identity(entry), entry["download_info"]
    if not file.endswith(".whl"):
        raise Error(
            f"{name} is required as {origin['url']}, which is no wheel. Name a wheel of it."
        )
    hashes = origin["archive_info"].get("hashes", {})
    # Later, pip finds a file again by its name and hash, but only if an index lists it.
    if "sha256" in hashes and (
        not entry["is_direct"] or download.is_stored(file, hashes["sha256"])
    ):
        return Package(name, version, file, hashes["sha256"], size=0)
    stored = index.stored(File(file, origin["url"], hashes))
    url = origin["url"] if entry["is_direct"] else ""
    return Package(name, version, file, stored.parent.name, size=0, url=url)
