"""What the checks need to know about a library or a program, in any object format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class VersionNeed:
    """A symbol version that a binary needs, such as GLIBC_2.34 from libc.so.6."""

    library: str
    version: str
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class Binary:
    format: str  # "elf" or "pe"
    machine: str  # "x86_64", "aarch64", or the format's own name for another
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    executable_stack: bool = False
    version_needs: tuple[VersionNeed, ...] = ()
    # Undefined symbols and defined ones, of the dynamic table.
    imports: frozenset[str] = frozenset()
    weak_imports: frozenset[str] = frozenset()
    exports: tuple[str, ...] = ()
    # The number of fatbins that hold each code, such as "sm_90a" or "compute_90".
    gpu_codes: Mapping[str, int] = field(default_factory=dict)
    source_paths: tuple[str, ...] = ()

    @property
    def search_path(self) -> tuple[str, ...]:
        """The folders that the loader takes from this file: DT_RUNPATH cancels DT_RPATH."""
        return self.runpath or self.rpath
