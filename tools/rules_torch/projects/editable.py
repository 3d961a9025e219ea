"""An editable wheel: the modules go beside the project's Python files, as setuptools puts them."""

from __future__ import annotations

import csv
import hashlib
import io
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

from rules_torch.audit.records import record_hash
from rules_torch.errors import Error


def _in_source(name: str, root: Path, package_dirs: Mapping[str, str]) -> Path:
    parts = name.split("/")
    depth = max((n for n in range(len(parts)) if ".".join(parts[:n]) in package_dirs), default=0)
    return root.joinpath(package_dirs.get(".".join(parts[:depth]), ""), *parts[depth:])


def write(wheel: Path, root: Path, package_dirs: Mapping[str, str], destination: Path) -> None:
    """Put what the build made into `root`, and write the wheel that points there."""
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    kept = {n: data for n, data in members.items() if n.split("/")[0].endswith(("-info", ".data"))}
    places = {name: _in_source(name, root, package_dirs) for name in members.keys() - kept}
    for name, place in places.items():
        if not str(place).endswith(f"/{name}"):
            raise Error(f"the project keeps {name} at {place}, where Python would not find it.")
    for name, place in places.items():
        if name.endswith(".so") or not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)  # A running Python may have it mapped.
            place.write_bytes(members[name])
    folders = sorted({str(place).removesuffix(f"/{name}") for name, place in places.items()})
    kept[f"_editable_{wheel.name.split('-')[0]}.pth"] = os.fsencode("\n".join(folders) + "\n")
    record = next(name for name in kept if name.endswith(".dist-info/RECORD"))
    del kept[record]
    rows = [(n, record_hash(hashlib.sha256(d).hexdigest()), len(d)) for n, d in kept.items()]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*rows, (record, "", "")])
    with zipfile.ZipFile(destination, "w") as archive:
        for name, data in (kept | {record: text.getvalue().encode()}).items():
            archive.writestr(zipfile.ZipInfo(name), data)
