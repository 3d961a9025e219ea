"""What a platform tag allows a binary to expect of the system. Linux's limits are auditwheel's."""

from __future__ import annotations

import functools
import re

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import Policy, WheelPolicies

_WINDOWS_MACHINES = {"win_amd64": "x86_64", "win_arm64": "aarch64", "win32": "i686"}
_LINUX_TAG = re.compile(r"(?:linux|(?:many|musl)linux(?:_\d+_)?\d+)_(.+)")
_LOADER = re.compile(r"ld-linux.*|ld64\.so\.\d")
_MUSL = re.compile(r"(libc\.musl|ld-musl)-\w+\.so\.1|libc\.so|libz\.so\.1")
# Part of the GPU driver, which no package may ship.
_DRIVER = re.compile(r"libcuda\.so\.1|libnvidia-ml\.so\.1|nvcuda\.dll|nvml\.dll")
# Part of Windows, or of every Python for it.
_WINDOWS = re.compile(
    r"(api-ms-win-.*|advapi32|bcrypt|crypt32|dbghelp|gdi32|imagehlp|iphlpapi|kernel32|msvcrt|ntdll"
    r"|ole32|oleaut32|psapi|python3\d*|rpcrt4|secur32|shell32|shlwapi|ucrtbase|user32|userenv"
    r"|vcruntime140(_1)?|version|winmm|wintrust|ws2_32)\.dll"
)


def target(tag: str) -> tuple[str, str] | None:
    """The object format and the machine of a platform tag, if the audit knows it."""
    if tag in _WINDOWS_MACHINES:
        return "pe", _WINDOWS_MACHINES[tag]
    match = _LINUX_TAG.fullmatch(tag)
    return ("elf", match[1]) if match else None


@functools.cache
def _policies(machine: str) -> list[Policy]:
    if machine not in {architecture.value for architecture in Architecture}:
        return []
    return list(WheelPolicies(libc=Libc.GLIBC, arch=Architecture(machine)))


def manylinux(tags: tuple[str, ...]) -> Policy | None:
    """The strictest manylinux policy among the tags."""
    found = []
    for tag in tags:
        if tag.startswith("manylinux") and (known := target(tag)):
            # Between two policies, the older one is all that the tag can promise.
            fitting = [
                policy
                for policy in _policies(known[1])
                if tag in policy.aliases or () < _glibc(policy.name) <= _glibc(tag)
            ]
            found += sorted(fitting)[:1]
    return max(found, default=None)


def _glibc(tag: str) -> tuple[int, ...]:
    match = re.match(r"manylinux_(\d+)_(\d+)_", tag)
    return tuple(map(int, match.groups())) if match else ()


def is_driver(library: str) -> bool:
    return bool(_DRIVER.fullmatch(library.lower()))


def from_system(library: str, tags: tuple[str, ...]) -> bool:
    """Whether a package with these tags may expect the library on every machine."""
    if _LOADER.fullmatch(library) or is_driver(library):
        return True
    if library.lower().endswith(".dll"):
        return bool(_WINDOWS.fullmatch(library.lower()))
    if any(tag.startswith("musllinux") for tag in tags):
        return bool(_MUSL.fullmatch(library))
    policy = manylinux(tags) or manylinux(("manylinux_2_28_x86_64",))
    return policy is not None and library in policy.whitelist
