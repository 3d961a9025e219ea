"""Install a wheel into an environment of its own, once, and run programs there."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pip

from rules_torch.commands.compare.wheel import Wheel
from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import index_settings, store

PROBES = Path(__file__).parent / "probes"

# What PyTorch's tests import. Their conftest.py uses private parts of pytest 7.
TEST_REQUIREMENTS = (
    "expecttest==0.3.0",
    "hypothesis==6.122.3",
    "numpy==2.2.6",
    "psutil==6.1.1",
    "pytest==7.4.4",
    "pytest-xdist==3.6.1",
    "pyyaml==6.0.2",
    "scipy==1.15.3",
)


def install(wheel: Wheel, requirements: Sequence[str] = TEST_REQUIREMENTS) -> Path:
    """Return the Python of an environment in the store that has the wheel and the requirements."""
    base = fetch.tree(lock.named(f"python-{wheel.python}")) / "bin" / f"python{wheel.python}"
    with wheel.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([str(base), *requirements]).encode())

    def fill(staged: Path) -> None:
        print(f"Installing {wheel.path.name} into {folder}", file=sys.stderr)
        run([base, "-m", "venv", "--without-pip", staged], f"creating an environment with {base}")
        installer: list[str | Path] = [sys.executable, Path(pip.__file__).parent]
        options = ["--python", str(staged / "bin/python"), "install", "--quiet", "--no-compile"]
        run([*installer, *options, wheel.path, *requirements], f"installing {wheel.path}")

    folder = store.home() / "installed" / digest.hexdigest()[:32]
    store.create(folder, fill)
    return folder / "bin" / "python"


def variables(python: Path | None = None, gpu: bool = False) -> dict[str, str]:
    """Our environment, less what would show another Python's packages, or a GPU unless asked."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    kept |= index_settings.pip_variables()
    if python:
        kept["PATH"] = f"{python.parent}{os.pathsep}{kept.get('PATH', os.defpath)}"
    return kept if gpu else kept | {"CUDA_VISIBLE_DEVICES": ""}


def run(command: Sequence[str | Path], activity: str, gpu: bool = False) -> str:
    """Return a command's output."""
    result = subprocess.run(command, env=variables(gpu=gpu), capture_output=True, text=True)
    if result.returncode:
        raise Error(f"{activity} failed with status {result.returncode}:\n{result.stderr[-4000:]}")
    return result.stdout


def probe(python: Path, name: str, *arguments: str, gpu: bool = False) -> Any:
    """Run a script of the folder `probes`, and decode the JSON on its last line."""
    script = PROBES / f"{name}.py"
    output = run([python, "-I", script, *arguments], f"running {script.name} with {python}", gpu)
    return json.loads(output.splitlines()[-1])
