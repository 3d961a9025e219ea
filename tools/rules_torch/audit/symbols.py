"""Checks that something defines each symbol that the package's binaries leave undefined."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rules_torch.audit import libraries, policy
from rules_torch.audit.package import Finding, Package, some
from rules_torch.formats import elf
from rules_torch.formats.binary import Binary

_PYTHON = re.compile(r"_?Py")

# A link against one of these gives every symbol that it has a version.
_VERSIONED = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|util))\.so\.\d")

# What the driver's libraries define. A package never holds them, so only the names can be checked.
_DRIVER = {"libcuda.so.1": re.compile(r"cu[A-Z]"), "libnvidia-ml.so.1": re.compile(r"nvml[A-Z]")}

# `import torch` loads these for the whole process.
_FROM_TORCH = re.compile(r"(__)?cuda[A-Z]|cu(blas|dnn|fft|rand|sparse)|nccl|nvrtc|GOMP_|omp_")


@dataclass(frozen=True)
class Outside:
    """What the audit is given of the package's surroundings."""

    # The requirements' shared libraries, by soname.
    libraries: Mapping[str, Path] = field(default_factory=dict)
    # The Python that the package is for. Without it, any name like Python's passes.
    interpreter: Path | None = None
    # Gives the platform's C and C++ libraries, when a symbol with no version may be theirs.
    system: Callable[[], Sequence[Path]] = tuple


@functools.cache
def _exports(path: Path) -> frozenset[str]:
    return frozenset(elf.exports(path))


def _closure(binary: Binary, inside: Mapping[str, Binary], outside: Outside) -> list[str]:
    """The libraries that the loader brings in for a binary."""
    names = list(binary.needed)
    for name in names:
        if name in inside:
            more = inside[name].needed
        else:
            more = elf.needed(outside.libraries[name]) if name in outside.libraries else ()
        names += [each for each in more if each not in names]
    return names


def _unresolved(
    binary: Binary, inside: Mapping[str, Binary], outside: Outside
) -> tuple[set[str], list[str]]:
    """Return the symbols that nothing known defines, and the needed libraries that are unknown."""
    left = set(binary.imports - binary.weak_imports)
    for need in binary.version_needs:
        if need.library not in inside and need.library not in outside.libraries:
            left.difference_update(need.symbols)
    python = _exports(outside.interpreter) if outside.interpreter and left else None
    left = {n for n in left if not _PYTHON.match(n) or (python is not None and n not in python)}
    unknown = []
    for name in _closure(binary, inside, outside):
        if name in inside:
            left.difference_update(inside[name].exports)
        elif name in _DRIVER:
            left = {each for each in left if not _DRIVER[name].match(each)}
        elif name in outside.libraries:
            left -= _exports(outside.libraries[name]) if left else set()
        elif not _VERSIONED.fullmatch(name):
            unknown.append(name)
    return left, unknown


def undefined(package: Package, outside: Outside) -> Iterator[Finding]:
    """Python, a library that the binary loads, or the platform defines each of its symbols."""
    binaries = [(path, binary) for path, binary in package.binaries() if binary.format == "elf"]
    inside = {binary.soname or posixpath.basename(path): binary for path, binary in binaries}
    inside |= {posixpath.basename(path): binary for path, binary in binaries}
    is_needed = {name for _, binary in binaries for name in binary.needed}
    has_torch = any(libraries.brings(name, "libtorch.so") for name in package.requirement_names)
    for path, binary in binaries:
        if path in package.claims.vendored:
            continue
        left, unknown = _unresolved(binary, inside, outside)
        # The loader also looks in the binary that has loaded this one.
        for name in {binary.soname, posixpath.basename(path)} & is_needed if left else ():
            for _, parent in binaries:
                if name in (loaded := _closure(parent, inside, outside)):
                    left.difference_update(parent.exports)
                    left.difference_update(*(inside[n].exports for n in loaded if n in inside))
        if not left:
            continue
        if unknown:
            # The `needed` check reports a library that nothing brings.
            if required := [n for n in unknown if package.brings(n)]:
                message = f"has {len(left)} symbols that are not checked: pass --with for "
                yield Finding("undefined", path, message + some(required), "warning")
            if not package.is_ours or not all(policy.from_system(n, ()) for n in unknown):
                continue
            left = {name for name in left if name.startswith("_Z")}
        yield from _findings(package, path, left, has_torch, outside)


def _findings(
    package: Package, path: str, names: set[str], has_torch: bool, outside: Outside
) -> Iterator[Finding]:
    doubtful = {name for name in names if has_torch and _FROM_TORCH.match(name)}
    if not package.is_ours:
        # Another tool's link may rely on what Python has loaded: the C library, or more by ctypes.
        exported = {name for _, binary in package.binaries() for name in names & {*binary.exports}}
        doubtful |= exported | {
            name for name in names if any(name in _exports(each) for each in outside.system())
        }
    if missing := sorted(names - doubtful):
        message = f"needs {some(missing)}, which neither Python nor a library that it loads defines"
        yield Finding("undefined", path, message)
    if doubtful:
        message = f"needs {some(sorted(doubtful))} from a library that it does not load"
        yield Finding("undefined", path, message, "warning")
