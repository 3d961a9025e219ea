"""Checks that the files of one release agree with each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from rules_torch.audit.package import Finding, Package, some

_FIELDS = ("Requires-Dist", "Requires-Python", "Provides-Extra")


@dataclass(frozen=True)
class Identity:
    """The little that is kept of a package, to compare it with the others."""

    file: str
    format: str
    name: str
    version: str
    fields: frozenset[str]


def identify(package: Package) -> Identity | None:
    if package.format == "wheel":
        metadata = package.headers("METADATA")
        name, version = metadata.get("Name", ""), metadata.get("Version", "")
        fields = {_field(key, value) for key in _FIELDS for value in metadata.get_all(key, [])}
    elif package.format == "conda":
        index = package.json("info/index.json")
        name, version, fields = str(index.get("name", "")), str(index.get("version", "")), set()
    else:
        return None
    return Identity(
        package.path.name, package.format, canonicalize_name(name), version, frozenset(fields)
    )


def _field(key: str, value: str) -> str:
    try:
        return f"{key}: {Requirement(value) if key == 'Requires-Dist' else value}"
    except InvalidRequirement:
        return f"{key}: {value}"


def compare(this: Identity, earlier: Sequence[Identity]) -> Iterator[Finding]:
    """A project has one public version, and its wheels of one version have equal requirements."""
    family = [other for other in earlier if other.name == this.name]
    if family and family[0].version.split("+")[0] != this.version.split("+")[0]:
        yield Finding("release", "", f"has version {this.version}, unlike {family[0].file}")
    twin = next((o for o in family if (o.format, o.version) == (this.format, this.version)), None)
    if twin and twin.fields != this.fields:
        difference = some(sorted(twin.fields ^ this.fields))
        yield Finding("release", "METADATA", f"differs from that of {twin.file} in {difference}")
