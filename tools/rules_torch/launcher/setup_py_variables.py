"""Environment variables that steer PyTorch's setup.py, and do nothing here."""

from __future__ import annotations

import contextlib
import hashlib
import shlex
import sys
from collections.abc import Mapping

from rules_torch.pins.fetch import store

_OFF = ("", "0", "false", "n", "no", "off")
_CACHED = "nothing: every compile is cached already"

# The flag that replaces a variable when it is on, and when it is off.
_SWITCHES = {
    "DEBUG": ("--config=debug", "no flag"),
    "NO_CUDA": ("--config=cpu", "--config=cu121 or another CUDA"),
    "USE_CUDA": ("--config=cu121 or another CUDA", "--config=cpu"),
    "USE_CUDNN": ("--cudnn=shared", "--cudnn=off"),
    "USE_DISTRIBUTED": ("--distributed=true", "--distributed=false"),
    "USE_NCCL": ("--nccl=shared", "--nccl=off"),
}

_VALUES = {
    "CMAKE_CUDA_COMPILER_LAUNCHER": _CACHED,
    "CMAKE_CXX_COMPILER_LAUNCHER": _CACHED,
    "MAX_JOBS": "--jobs={}",
    "PYTORCH_BUILD_VERSION": "--package_version={}",
    "TORCH_CUDA_ARCH_LIST": "--cuda_archs={}",
    "USE_CCACHE": _CACHED,
}


def notices(variables: Mapping[str, str]) -> list[str]:
    """Return a line for each of those variables that is set."""
    lines = []
    for name in sorted(variables.keys() & {*_SWITCHES, *_VALUES}):
        value = shlex.quote(variables[name])
        if name in _SWITCHES:
            flag = _SWITCHES[name][variables[name].strip().lower() in _OFF]
        else:
            flag = _VALUES[name].format(value)
        lines.append(f"note: {name}={value} has no effect on this build. In its place, use {flag}.")
    return lines


def mention_once(variables: Mapping[str, str]) -> None:
    """Print each notice that this machine's user has not seen."""
    for line in notices(variables):
        seen = store.home() / "notices" / hashlib.sha256(ascii(line).encode()).hexdigest()[:16]
        if not seen.exists():
            print(line, file=sys.stderr)
            with contextlib.suppress(OSError):  # Then it is said again.
                seen.parent.mkdir(parents=True, exist_ok=True)
                seen.touch()
