"""Checks of what happens when the package's binaries are loaded on a user's machine."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from rules_torch.audit import libraries, policy
from rules_torch.audit.package import Finding, Package, some
from rules_torch.formats.binary import Binary

_ORIGIN = re.compile(r"\$(ORIGIN|\{ORIGIN\})(?=/|$)")


def symbol_versions(package: Package) -> Iterator[Finding]:
    """No binary needs more of the system's libraries than the platform tag promises."""
    limits = policy.manylinux(package.platforms)
    binaries = [(path, binary) for path, binary in package.binaries() if binary.format == "elf"]
    if limits is None:
        if binaries:
            message = "names no manylinux policy, so its symbol versions are not checked"
            advice = "" if package.format == "wheel" else ": pass --platform"
            yield Finding("symbol-versions", "", message + advice, "warning")
        return
    inside = {posixpath.basename(path) for path in package.members}
    for path, binary in binaries:
        above = []
        for need in binary.version_needs:
            family, _, number = need.version.partition("_")
            # conda packages take every runtime but glibc from the environment.
            limited = family in limits.symbol_versions and need.library not in inside
            if not limited or (package.format == "conda" and family != "GLIBC"):
                continue
            if number not in limits.symbol_versions[family]:
                above.append((family, [int(part) for part in re.findall(r"\d+", number)], need))
        for family in sorted({entry[0] for entry in above}):
            need = max((entry for entry in above if entry[0] == family), key=lambda e: e[1])[2]
            reason = f" for {some(need.symbols)}" if need.symbols else ""
            message = f"needs {need.version} of {need.library}{reason}, which {limits.name} lacks"
            yield Finding("symbol-versions", path, message)
        for library in binary.needed:
            if banned := sorted(limits.blacklist.get(library, frozenset()) & binary.imports):
                message = f"needs {some(banned)} of {library}, which {limits.name} lacks"
                yield Finding("symbol-versions", path, message)


def needed(package: Package) -> Iterator[Finding]:
    """Every needed library is inside and within reach, required, or part of the platform."""
    inside: dict[str, str] = {}
    for path in package.members:
        inside.setdefault(posixpath.basename(path).lower(), path)
    loaded = {library for _, binary in package.binaries() for library in binary.needed}
    for path, binary in package.binaries():
        # A vendor's set of libraries may hold some that nothing in the package loads.
        spare = path in package.claims.vendored and posixpath.basename(path) not in loaded
        severity = "warning" if spare else "error"
        for library in binary.needed:
            if policy.from_system(library, package.platforms) or package.brings(library):
                continue
            copy = inside.get(library.lower())
            if copy is None:
                message = f"needs {library}, which is not inside, required or part of the platform"
                yield Finding("needed", path, message, severity)
            elif binary.format == "elf" and not _reaches(package, path, binary, library):
                message = f"needs {library}, but its search path does not lead to {copy}"
                yield Finding("needed", path, message, severity)


def _reaches(package: Package, path: str, binary: Binary, library: str) -> bool:
    """Whether the loader finds a library for a binary, or for one that loads that binary."""
    searches = [(path, binary.search_path)]
    for parent_path, parent in package.binaries():
        if (binary.soname or posixpath.basename(path)) in parent.needed:
            if library in parent.needed:
                searches.append((parent_path, parent.search_path))
            elif not binary.runpath and not parent.runpath:
                searches.append((parent_path, parent.rpath))
    return any(
        posixpath.normpath(f"{posixpath.dirname(origin) or '.'}/{entry[match.end() :]}/{library}")
        in package.members
        for origin, entries in searches
        for entry in entries
        if (match := _ORIGIN.match(entry))
    )


def rpath(package: Package) -> Iterator[Finding]:
    """Search paths start at $ORIGIN, and LD_LIBRARY_PATH cannot override them."""
    for path, binary in package.binaries():
        # A vendor's binary is shipped as it came, and what it needs is loaded before it.
        vendored = path in package.claims.vendored
        severity = "warning" if vendored else "error"
        # These two are common in other tools' packages, which load all the same.
        habit = severity if package.is_ours else "warning"
        for entry in dict.fromkeys(binary.search_path):
            if entry.startswith("/"):
                yield Finding("rpath", path, f"searches the absolute path {entry}", habit)
            elif not _ORIGIN.match(entry):
                message = f"searches {entry!r}, which depends on the working directory"
                yield Finding("rpath", path, message, severity)
        own = [name for name in binary.needed if not policy.from_system(name, package.platforms)]
        if binary.runpath and own and not vendored:
            message = f"has DT_RUNPATH, not DT_RPATH, so LD_LIBRARY_PATH can replace {some(own)}"
            yield Finding("rpath", path, message, habit)


def executable_stack(package: Package) -> Iterator[Finding]:
    """No binary asks for an executable stack."""
    for path, binary in package.binaries():
        if binary.executable_stack:
            message = "asks for an executable stack, which dlopen refuses from glibc 2.41"
            yield Finding("executable-stack", path, message)


def static_symbols(package: Package) -> Iterator[Finding]:
    """No binary exports the symbols of a library that is linked into it."""
    for path, binary in package.binaries():
        if path in package.claims.vendored:
            continue
        name = libraries.stem(path)
        patterns = [
            f"^({symbols})"
            for owner, symbols in libraries.STATIC_SYMBOLS.items()
            if not re.fullmatch(owner, name)
        ]
        for pattern in map(re.compile, [*package.claims.static_symbols, *patterns]):
            if leaked := sorted(filter(pattern.match, binary.exports)):
                message = f"exports {some(leaked)}, which can clash with another copy"
                yield Finding("static-symbols", path, message)
