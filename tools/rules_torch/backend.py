"""A PEP 517 and 660 build backend that is `rules-torch wheel`.

A frontend's settings are that command's options: `pip install . -C cuda=cpu`.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping

from rules_torch.launcher import ROOT

_LISTS = ("archs", "cuda", "torch")
_FOR_SETUPTOOLS = ("build-option", "global-option")


def _run(folder: str, settings: Mapping[str, str | list[str]] | None, *mode: str) -> str:
    command = [sys.executable, str(ROOT / "tools" / "command"), "wheel", ".", *mode]
    command += [f"--output={folder}", f"--for={sys.executable}"]
    for name, given in (settings or {}).items():
        values = [given] if isinstance(given, str) else given
        if (option := name.lstrip("-")) in _LISTS:
            values = [",".join(values)]
        elif option in _FOR_SETUPTOOLS:
            option, values = "config-setting", [f"--{option}={value}" for value in values]
        command += [f"--{option}={value}" for value in values]
    os.makedirs(folder, exist_ok=True)
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        raise SystemExit(result.returncode)
    return os.path.basename(os.fsdecode(result.stdout.splitlines()[-1]))


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _run(wheel_directory, config_settings)


def build_editable(
    wheel_directory: str,
    config_settings: Mapping[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _run(wheel_directory, config_settings, "--editable")


def build_sdist(
    sdist_directory: str, config_settings: Mapping[str, str | list[str]] | None = None
) -> str:
    return _run(sdist_directory, config_settings, "--sdist")
