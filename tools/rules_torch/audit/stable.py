"""Checks of a wheel that claims to serve later Pythons, or later torches."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

import abi3info
from abi3info.models import PyVersion

from rules_torch.audit import libraries, policy
from rules_torch.audit.package import Finding, Package, some

_LIMITED = {
    symbol.name: entry.added
    for table in (abi3info.FUNCTIONS, abi3info.DATAS)
    for symbol, entry in table.items()
}
# A C++ name with one of torch's namespaces in it. Its stable ABI is C functions alone.
_TORCH_CXX = re.compile(r"_Z.*?(?<![0-9])(2at|3c10|4c10d|5torch|6caffe2)\d|THP[A-Z]")


def abi3(package: Package) -> Iterator[Finding]:
    """A wheel that is tagged abi3 uses only the limited API of the Python in its tag."""
    tag = re.search(r"-cp3(\d+)[^-]*-abi3[^-]*-[^-]+\.whl$", package.path.name)
    if not tag:
        return
    oldest = PyVersion(3, int(tag[1]))
    for path, binary in package.binaries():
        used = {name for name in binary.imports if re.match(r"_?Py", name)}
        if beyond := sorted(n for n in used if n not in _LIMITED or _LIMITED[n] > oldest):
            message = f"uses {some(beyond)}, outside the limited API of Python {oldest}"
            yield Finding("abi3", path, message)
        if "libtorch_python.so" in binary.needed:
            yield Finding("abi3", path, "needs libtorch_python.so, which is for one Python")
        if ".cpython-" in posixpath.basename(path):
            yield Finding("abi3", path, "has a name that only one Python imports")


def torch_abi(package: Package) -> Iterator[Finding]:
    """A wheel for torch's stable ABI uses nothing else of torch, nor of torch's CUDA version."""
    inside = {posixpath.basename(path) for path in package.members}
    for path, binary in package.binaries() if package.claims.stable_abi else ():
        if unstable := sorted(filter(_TORCH_CXX.match, binary.imports)):
            yield Finding("stable-abi", path, f"uses {some(unstable)}, outside torch's stable ABI")
        for library in sorted(set(binary.needed) - inside):
            is_nvidias = re.match(r"cu|nccl|nv", libraries.stem(library))
            if is_nvidias and not policy.is_driver(library):
                message = f"needs {library}, which a torch for another CUDA does not bring"
                yield Finding("stable-abi", path, message)
