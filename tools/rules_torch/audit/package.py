"""A package as the checks see it, whatever its format."""

from __future__ import annotations

import email.message
import email.parser
import fnmatch
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from rules_torch.audit import libraries
from rules_torch.audit.claims import Claims
from rules_torch.formats import container
from rules_torch.formats.binary import Binary
from rules_torch.formats.member import Member

_CONDA_SYSTEMS = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}


@dataclass(frozen=True)
class Finding:
    check: str
    path: str
    message: str
    severity: str = "error"


@dataclass(frozen=True)
class Package:
    path: Path
    format: str
    members: Mapping[str, Member]
    claims: Claims
    # Whether it carries claims of its own, as all that these rules write do.
    is_ours: bool

    @classmethod
    def read(cls, path: Path, given: Claims, max_expansion: float) -> Package:
        members = dict(sorted(container.members(path, max_expansion).items()))
        claims = Claims()
        for name, member in members.items():
            if name.endswith(".cdx.json") and member.text:
                try:
                    claims |= Claims.from_sbom(member.text)
                except (ValueError, LookupError, TypeError) as error:
                    raise container.Refusal(f"{path} is damaged: {name}: {error}") from None
        return cls(path, container.format_of(path), members, claims | given, claims != Claims())

    def binaries(self) -> Iterator[tuple[str, Binary]]:
        return ((path, member.binary) for path, member in self.members.items() if member.binary)

    def brings(self, library: str) -> bool:
        """Whether a requirement or the user brings a library."""
        names = self.requirement_names
        return (
            any(fnmatch.fnmatch(library, pattern) for pattern in self.claims.provided)
            or any(f"{library} {name}" in self.claims.required for name in names)
            or any(libraries.brings(name, library) for name in names)
        )

    def text(self, path: str) -> str | None:
        return self.members[path].text if path in self.members else None

    def json(self, path: str) -> dict[str, Any]:
        """A member that holds a JSON object. A missing or damaged one reads as empty."""
        try:
            value = json.loads(self.text(path) or "")
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}

    @cached_property
    def dist_infos(self) -> list[str]:
        tops = {path.split("/")[0] for path in self.members}
        return sorted(top for top in tops if top.endswith(".dist-info"))

    def headers(self, name: str) -> email.message.Message:
        """A wheel's METADATA or WHEEL file."""
        text = self.text(f"{self.dist_infos[0]}/{name}") if self.dist_infos else None
        return email.parser.HeaderParser().parsestr(text or "")

    @cached_property
    def requirements(self) -> list[str]:
        """What an installer brings with the package, as the package spells it."""
        if self.format == "conda":
            return [str(spec) for spec in self.json("info/index.json").get("depends") or ()]
        if self.format == "wheel":
            lines = self.headers("METADATA").get_all("Requires-Dist", [])
            return [line for line in lines if not re.search(r"\bextra\s*==", line)]
        return []

    @cached_property
    def requirement_names(self) -> set[str]:
        return {requirement_name(requirement) for requirement in self.requirements}

    @cached_property
    def platforms(self) -> tuple[str, ...]:
        """The platform tags that the package is held to."""
        if self.format == "wheel":
            return tuple(self.path.stem.rsplit("-", 1)[-1].split("."))
        if self.claims.platforms or self.format == "archive":
            return self.claims.platforms
        subdir = self.json("info/index.json").get("subdir")
        if subdir not in _CONDA_SYSTEMS:
            return {"win-64": ("win_amd64",), "noarch": ("any",), "None": ()}.get(
                str(subdir), (str(subdir),)
            )
        glibc = re.search(r"^__glibc\s*>=\s*(\d+)\.(\d+)", "\n".join(self.requirements), re.M)
        system = f"manylinux_{glibc[1]}_{glibc[2]}" if glibc else "linux"
        return (f"{system}_{_CONDA_SYSTEMS[subdir]}",)


def requirement_name(requirement: str) -> str:
    """The normalised name in a PEP 508 requirement or a conda match spec."""
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def some(items: list[str] | tuple[str, ...], shown: int = 3) -> str:
    """The first few of many, for a message."""
    more = f" and {len(items) - shown} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + more
