"""Checks of what a package holds: paths of the builder's machine, and GPU code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rules_torch.audit.package import Finding, Package, some

# Properties of exported CMake targets, and pkg-config's fields, that hold an absolute path.
_EXPORTED_PATH = re.compile(
    r'\b(?:INTERFACE|IMPORTED)_[A-Z_]+\s+"(?:[^"\n]*[;:])?(/[^";>\n]+)'
    r"|^(?:prefix=|(?:Libs|Cflags)[\w.]*:.*\s-[IL])(/\S+)",
    re.MULTILINE,
)


def build_paths(package: Package) -> Iterator[Finding]:
    """No file holds a path of the machine that built it."""
    rows = package.json("info/paths.json").get("paths")
    # conda rewrites these files as it installs them.
    rewritten = {
        row.get("_path")
        for row in (rows if isinstance(rows, list) else ())
        if isinstance(row, dict) and "prefix_placeholder" in row
    }
    for path, member in package.members.items():
        if member.execroot:
            severity = "warning" if path in package.claims.vendored else "error"
            yield Finding("build-paths", path, f"holds the path {member.execroot}", severity)
        elif member.binary and member.binary.source_paths and path not in package.claims.vendored:
            # These may come from a vendor's static library, and break nothing.
            message = f"holds the source paths {some(member.binary.source_paths, 1)}"
            yield Finding("build-paths", path, message, "warning")
        elif member.text and path.endswith((".cmake", ".pc")) and path not in rewritten:
            found = sorted({"".join(groups) for groups in _EXPORTED_PATH.findall(member.text)})
            if found:
                message = f"gives its users the absolute path {some(found)}"
                yield Finding("build-paths", path, message)


def gpu_codes(package: Package) -> list[str]:
    """The GPU codes in the package's own binaries."""
    found = {
        code
        for path, binary in package.binaries()
        if path not in package.claims.vendored
        for code in binary.gpu_codes
    }
    return sorted(found, key=lambda code: (int(re.sub(r"\D", "", code)), code))


def architectures(package: Package) -> Iterator[Finding]:
    """The GPU codes present are those declared."""
    declared, present = package.claims.gpu_codes, gpu_codes(package)
    if not declared:
        return
    if missing := [code for code in declared if code not in present]:
        holds = ", ".join(present) or "no GPU code"
        yield Finding("architectures", "", f"declares {', '.join(missing)}, but holds {holds}")
    if extra := [code for code in present if code not in declared]:
        message = f"also holds {', '.join(extra)}, which it does not declare"
        yield Finding("architectures", "", message, "warning")
