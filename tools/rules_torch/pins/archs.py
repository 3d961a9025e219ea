"""Lists of GPU architectures, as the rules read them: the parser is bazel/flags/archs.bzl."""

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from rules_torch.errors import Error
from rules_torch.pins import lock, starlark

_RULES = starlark.load("archs.bzl")


@dataclass(frozen=True, order=True)
class Arch:
    """One piece of code to embed: an architecture's machine code, or its PTX."""

    major: int
    minor: int
    suffix: str
    ptx: bool

    @classmethod
    def named(cls, code: str) -> Self:
        """The one that nvcc calls `sm_90a` or `compute_90`."""
        match = re.fullmatch(r"(sm|compute)_([0-9]+)([0-9])([af]?)", code)
        if not match:
            raise Error(f"{code} is not a GPU architecture. nvcc takes sm_90 or compute_90.")
        return cls(int(match[2]), int(match[3]), match[4], match[1] == "compute")

    @classmethod
    def numbered(cls, version: str) -> Self:
        """The machine code for `9.0a`."""
        return cls.named(_RULES.code_of("sm", version))

    @property
    def version(self) -> str:
        """`9.0a`, as a toolkit's lock lists it."""
        return f"{self.major}.{self.minor}{self.suffix}"

    def __str__(self) -> str:
        return str(_RULES.code_of("compute" if self.ptx else "sm", self.version))


@functools.cache
def _our_toolkits() -> dict[str, Mapping[str, Any]]:
    paths = sorted(lock.LOCKS.glob("*-toolkit.json"))
    return {path.stem.removesuffix("-toolkit"): lock.read(path).facts for path in paths}


def parse(text: str, toolkit: lock.Bundle | None) -> tuple[Arch, ...]:
    """Read a list as people type it, and check it against a toolkit, if any. It comes sorted."""
    own = {toolkit.name.removesuffix("-toolkit"): toolkit.facts} if toolkit else {}
    # A string of Bazel's holds UTF-8, one byte to a character.
    typed = os.fsencode(text).decode("latin-1")
    parsed = _RULES.parse_archs(typed, next(iter(own), None), _our_toolkits() | own)
    if parsed.error:
        raise Error(os.fsdecode(parsed.error.encode("latin-1")))
    return tuple(sorted(map(Arch.named, parsed.codes)))


def torch_list(archs: Iterable[Arch]) -> str:
    """`8.0;9.0+PTX`, as TORCH_CUDA_ARCH_LIST has it. That has no way to ask for PTX alone."""
    return ";".join(_RULES.torch_list([str(arch) for arch in archs]))


def related_groups(versions: Sequence[str]) -> list[list[str]]:
    """Those of `8.0`, `9.0a` and so on that one run of cicc's optimizer can serve."""
    return [group for group in _RULES.related_groups(versions) if len(group) > 1]
