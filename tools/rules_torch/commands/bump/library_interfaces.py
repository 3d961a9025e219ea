"""What a wheel and a dependency's libraries offer to, and ask of, the system that loads them."""

from __future__ import annotations

import email
import io
import os
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError

from rules_torch.audit import report
from rules_torch.formats import elf
from rules_torch.formats.binary import Binary
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.resolve import versions
from rules_torch.pins.resolve.state import State

_SYSTEM = ("GLIBC", "GLIBCXX", "CXXABI", "GCC", "GOMP", "OMP")


@dataclass(frozen=True)
class Linkage:
    sonames: frozenset[str]
    needed: frozenset[str]
    ceilings: Mapping[str, str]  # The highest symbol version that is needed, by family.


@dataclass(frozen=True)
class Wheel:
    size: int
    sha256: str
    requirements: frozenset[str]
    linkage: Linkage
    sound: bool
    audit: str


def linkage(binaries: Iterable[Binary | None]) -> Linkage:
    found = [binary for binary in binaries if binary]
    ceilings: dict[str, str] = {}
    for need in (need for binary in found for need in binary.version_needs):
        family, _, version = need.version.rpartition("_")
        if family in _SYSTEM and version[:1].isdigit():
            ceilings[family] = max(version, ceilings.get(family, version), key=versions.key)
    return Linkage(
        frozenset(binary.soname for binary in found if binary.soname),
        frozenset(name for binary in found for name in binary.needed),
        ceilings,
    )


def of_wheel(path: Path) -> Wheel:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        metadata = next(name for name in names if name.endswith(".dist-info/METADATA"))
        requirements = email.message_from_bytes(archive.read(metadata)).get_all("Requires-Dist", [])
        contents = (archive.read(name) for name in names if ".so" in name)
        found = linkage(elf.read(io.BytesIO(data)) for data in contents if data[:4] == b"\x7fELF")
    (audit,) = report.audit([path], report.Options())
    size, table = path.stat().st_size, audit.table(False).replace(f"{path.parent}/", "")
    return Wheel(size, file_hash(path), frozenset(requirements), found, audit.sound, table)


def of_bundles(state: State, names: Iterable[str]) -> Linkage:
    """Of the shared libraries in those of the bundles that a build has unpacked."""
    trees = [fetch.tree_path(lock.parse(n, state.locks[n])) for n in names if state.locks.get(n)]
    paths = [Path(folder, name) for t in trees for folder, _, files in os.walk(t) for name in files]
    return linkage(_read(p) for p in paths if p.match("lib*.so*") and not p.is_symlink())


def _read(path: Path) -> Binary | None:
    with path.open("rb") as file:
        try:
            return elf.read(file)
        except ELFError:  # A linker script, or a script for a debugger.
            return None
