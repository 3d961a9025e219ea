"""Checks of a package's own books: its list of files, and its name and tags."""

from __future__ import annotations

import base64
import csv
import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name, canonicalize_version, parse_wheel_filename

from rules_torch.audit import policy
from rules_torch.audit.package import Finding, Package

_EXTENSION = re.compile(r"\.(?:cpython-|cp)(\d+)t?-[\w-]+\.(?:so|pyd)$")


def record_hash(sha256: str) -> str:
    """A hexadecimal digest as RECORD spells it."""
    return "sha256=" + base64.urlsafe_b64encode(bytes.fromhex(sha256)).decode().rstrip("=")


def record(package: Package) -> Iterator[Finding]:
    """Every file is listed with its hash and size, and every binary can be read."""
    for path, member in package.members.items():
        if member.damage:
            yield Finding("record", path, f"is a damaged binary: {member.damage}")
    if package.format == "wheel":
        yield from _wheel_record(package)
    elif package.format == "conda":
        yield from _conda_record(package)


def _wheel_record(package: Package) -> Iterator[Finding]:
    if len(package.dist_infos) != 1:
        yield Finding("record", "", f"has {len(package.dist_infos)} .dist-info folders, not one")
        return
    name = f"{package.dist_infos[0]}/RECORD"
    try:
        rows = [row for row in csv.reader((package.text(name) or "").splitlines()) if row]
    except csv.Error:
        rows = []
    if not rows or any(len(row) != 3 for row in rows):
        yield Finding("record", name, "is missing, or is not a list of path, hash and size")
        return
    unhashed = {name, name + ".jws", name + ".p7s"}
    listed = {row[0]: (row[1], row[2]) for row in rows if row[0] not in unhashed}
    for path, (digest, size) in listed.items():
        if digest.startswith(("sha384=", "sha512=")) and path in package.members:
            yield Finding("record", path, "only its size is checked: not a SHA-256", "warning")
            listed[path] = (record_hash(package.members[path].sha256), size)
    actual = {
        path: (record_hash(member.sha256), str(member.size))
        for path, member in package.members.items()
        if path not in unhashed
    }
    yield from _compare("RECORD", listed, actual)


def _conda_record(package: Package) -> Iterator[Finding]:
    rows = package.json("info/paths.json").get("paths")
    if not isinstance(rows, list) or not all(isinstance(r, dict) and "_path" in r for r in rows):
        yield Finding("record", "info/paths.json", "is missing, or is not a list of paths")
        return
    listed = {
        row["_path"]: (str(row.get("sha256")), str(row.get("size_in_bytes")))
        for row in rows
        if row.get("path_type") != "directory"
    }
    actual = {
        path: listed.get(path, ("", "")) if member.link else (member.sha256, str(member.size))
        for path, member in package.members.items()
        if not path.startswith("info/")
    }
    yield from _compare("info/paths.json", listed, actual)


def _compare(
    book: str, listed: dict[str, tuple[str, str]], actual: dict[str, tuple[str, str]]
) -> Iterator[Finding]:
    for path in sorted(listed.keys() | actual.keys()):
        if path not in listed:
            yield Finding("record", path, f"is not listed in {book}")
        elif path not in actual:
            yield Finding("record", path, f"is listed in {book}, but is not in the package")
        elif listed[path] != actual[path]:
            yield Finding("record", path, f"does not have the hash and size that {book} lists")


def tags(package: Package) -> Iterator[Finding]:
    """The file name, the metadata and the binaries agree on name, version, Python and platform."""
    if package.format == "wheel":
        yield from _wheel_tags(package)
    elif package.format == "conda":
        index = package.json("info/index.json")
        name = "-".join(str(index.get(key)) for key in ("name", "version", "build"))
        if name != package.path.stem:
            yield Finding("tags", "info/index.json", f"describes {name}, unlike the file name")
    for tag in package.platforms:
        target = policy.target(tag)
        if not target and tag != "any":
            message = f"is for {tag}, whose binaries the audit cannot read, so they are not checked"
            yield Finding("tags", "", message, "warning")
        for path, binary in package.binaries():
            if (target or tag == "any") and (binary.format, binary.machine) != target:
                # Installers ship launchers for other systems as data.
                severity = "warning" if path.endswith(".exe") else "error"
                kind = f"{binary.format.upper()} for {binary.machine}"
                yield Finding("tags", path, f"is {kind}, but the package is for {tag}", severity)


def _wheel_tags(package: Package) -> Iterator[Finding]:
    try:
        name, version, _, named = parse_wheel_filename(package.path.name)
        lines = package.headers("WHEEL").get_all("Tag", [])
        listed = {tag for line in lines for tag in parse_tag(line)}
    except ValueError as error:
        yield Finding("tags", "", str(error))
        return
    if listed != named:
        message = f"WHEEL has the tags {', '.join(lines) or '(none)'}, unlike the file name"
        yield Finding("tags", "", message)
    metadata = package.headers("METADATA")
    sources = {"METADATA": (metadata.get("Name", ""), metadata.get("Version", ""))}
    for folder in package.dist_infos:
        project, _, release = folder.removesuffix(".dist-info").rpartition("-")
        sources[folder] = (project, release)
    for source, (project, release) in sources.items():
        spelled = (canonicalize_name(project), canonicalize_version(release))
        if spelled != (name, canonicalize_version(version)):
            yield Finding("tags", source, f"says '{project} {release}', unlike the file name")
    for line in metadata.get_all("Requires-Dist", []):
        try:
            Requirement(line)
        except InvalidRequirement:
            yield Finding("tags", "METADATA", f"has the invalid requirement {line!r}")
    interpreters = {tag.interpreter for tag in named}
    for path, _ in package.binaries():
        match = _EXTENSION.search(path)
        if match and f"cp{match[1]}" not in interpreters:
            message = f"is for cp{match[1]}, but the wheel is for {', '.join(sorted(interpreters))}"
            yield Finding("tags", path, message)
