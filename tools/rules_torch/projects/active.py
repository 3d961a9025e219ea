"""The Python and the torch of the environment that the user works in. Nothing of it is imported."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.formats import torch_wheel

_ASK = """
import json, site, sys, sysconfig
version = "%d.%d" % sys.version_info[:2] + "t" * bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
print(json.dumps([version, sys.path + site.getsitepackages()]))
"""


@dataclass(frozen=True)
class Active:
    """`torch` is its public version, or empty if there is none."""

    program: str
    python: str
    torch: str
    facts: dict[str, Any]


def find(program: str | None) -> Active:
    """With no `program`, the environment that is activated, else the first python3 on PATH."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    program = program or (prefix and f"{prefix}/bin/python") or shutil.which("python3") or "python3"
    # A frontend's isolated build hides the environment's packages by these variables.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    try:
        answer = subprocess.check_output([program, "-c", _ASK], cwd="/", env=variables)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Error(f"cannot ask {program}: {error}. Give --torch and --python.") from None
    python, folders = json.loads(answer.splitlines()[-1])
    for folder in map(Path, filter(None, folders)):
        for info in folder.glob("torch-*.dist-info"):
            version = info.stem.partition("-")[2].partition("+")[0]
            return Active(program, python, version, _facts(folder))
    return Active(program, python, "", {})


def _facts(folder: Path) -> dict[str, Any]:
    try:
        return torch_wheel.facts(lambda name: (folder / name).read_bytes())
    except (OSError, ValueError) as error:
        raise Error(f"cannot read the torch in {folder}: {error}. Give --torch.") from None
