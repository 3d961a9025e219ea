"""Lays out a release folder: packages, a simple index for each variant, and a conda channel."""

from __future__ import annotations

import filecmp
import html
import json
import shutil
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Any
from urllib.parse import quote

import zstandard
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from rules_torch.errors import Error
from rules_torch.pins.fetch.download import file_hash

_PAGE = """\
<!DOCTYPE html>
<html>
<head><meta name="pypi:repository-version" content="1.0"><title>{title}</title></head>
<body>
{links}</body>
</html>
"""


def place_of(file: Path) -> Path:
    """Where a build's output is in a release."""
    if file.suffix == ".conda":
        return Path("conda", _conda_index(file)["subdir"], file.name)
    return Path({".whl": "wheels", ".zip": "archives"}.get(file.suffix, "records"), file.name)


def add(folder: Path, file: Path) -> Path:
    """Copy a build's output into the release. Never a link: the next build overwrites it."""
    copy = folder / place_of(file)
    if copy.exists() and not filecmp.cmp(file, copy, shallow=False):
        raise Error(
            f"two builds give different files named {file.name}. A name tells CUDA, Python, "
            "platform and linkage apart, but not other flags, such as the architectures: "
            "release such builds separately"
        )
    copy.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(file, copy)


def finish(folder: Path, torches: Mapping[str, str] | None = None) -> None:
    """Write the indexes and SHA256SUMS. Each of `torches`, a name with a version, may get one."""
    wheels = sorted(folder.glob("wheels/*.whl"))
    metadata = {wheel: _extract_metadata(wheel) for wheel in wheels}
    hashes = {file: file_hash(file) for file in folder.rglob("*") if file.is_file()}
    indexes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for wheel in wheels:
        name, version, _, _ = parse_wheel_filename(wheel.name)
        served = [f"simple-torch{each}" for each in _served(metadata[wheel], torches or {})]
        for index in {"simple", f"simple-{version.local or 'default'}", *served}:
            indexes[index][name].append(_wheel_link(wheel, metadata[wheel], hashes))
    for index, projects in indexes.items():
        _page(folder / index, (f'<a href="{name}/">{name}</a>' for name in projects))
        for project, links in projects.items():
            _page(folder / index / project, links)
    _channel(folder / "conda", hashes)
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    lines = [
        f"{hashes.get(f) or file_hash(f)}  {f.relative_to(folder).as_posix()}\n" for f in files
    ]
    (folder / "SHA256SUMS").write_text("".join(lines), encoding="utf-8")


def _served(metadata: Path, torches: Mapping[str, str]) -> list[str]:
    """The torches that meet a wheel's requirements on torch, if it has any."""
    lines = BytesHeaderParser().parsebytes(metadata.read_bytes()).get_all("Requires-Dist", [])
    ranges = [r.specifier for r in map(Requirement, lines) if r.name == "torch" and not r.marker]
    # `==2.13.0` also admits 2.13.0+cu126, with which such a wheel may not load.
    exact = {s.version for each in ranges for s in each if s.operator == "==" and "*" not in str(s)}
    return [
        name
        for name, version in torches.items()
        if ranges and all(version in each for each in ranges)
        if "+" not in version or exact <= {version}
    ]


def _extract_metadata(wheel: Path) -> Path:
    """Put METADATA beside a wheel, so that a resolver need not download the wheel (PEP 658)."""
    copy = wheel.with_name(wheel.name + ".metadata")
    with zipfile.ZipFile(wheel) as archive:
        copy.write_bytes(archive.read("-".join(wheel.name.split("-")[:2]) + ".dist-info/METADATA"))
    return copy


def _wheel_link(wheel: Path, metadata: Path, hashes: dict[Path, str]) -> str:
    attributes = {
        "href": f"../../wheels/{quote(wheel.name)}#sha256={hashes[wheel]}",
        "data-core-metadata": f"sha256={hashes[metadata]}",
        "data-requires-python": BytesHeaderParser()
        .parsebytes(metadata.read_bytes())
        .get("Requires-Python", ""),
    }
    pairs = " ".join(f'{key}="{html.escape(value)}"' for key, value in attributes.items() if value)
    return f"<a {pairs}>{wheel.name}</a>"


def _page(folder: Path, links: Iterable[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = _PAGE.format(title=folder.name, links="".join(f"{link}<br>\n" for link in links))
    (folder / "index.html").write_text(text, encoding="utf-8")


def _conda_index(package: Path) -> dict[str, Any]:
    with (
        zipfile.ZipFile(package) as archive,
        archive.open(f"info-{package.stem}.tar.zst") as packed,
        tarfile.open(fileobj=zstandard.ZstdDecompressor().stream_reader(packed), mode="r|") as tar,
    ):
        for member in tar:
            if member.name == "info/index.json" and (stream := tar.extractfile(member)):
                return dict(json.load(stream))
    raise Error(f"{package} has no info/index.json")


def _channel(channel: Path, hashes: dict[Path, str]) -> None:
    if not channel.exists():
        return
    # Installers take a folder for a channel only if it has this one.
    (channel / "noarch").mkdir(exist_ok=True)
    for subdir in channel.iterdir():
        records = {
            file.name: _conda_index(file) | {"sha256": hashes[file], "size": file.stat().st_size}
            for file in subdir.glob("*.conda")
        }
        repodata = {"info": {"subdir": subdir.name}, "packages": {}, "packages.conda": records}
        (subdir / "repodata.json").write_text(json.dumps(repodata, indent=1, sort_keys=True))
