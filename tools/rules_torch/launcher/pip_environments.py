"""Environments of a pinned Python with packages that no lock lists, such as all that torch needs.

pip chooses the files once. Each is unpacked once, and linked into every environment that has it.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import environment
from rules_torch.pins import fetch
from rules_torch.pins.fetch import download, files, index_settings, pip_program, pypi, store
from rules_torch.pins.lock import Bundle, Package


def interpreter(python: Bundle) -> Path:
    return fetch.tree(python) / "bin" / "python3"


def pip(python: Path, *arguments: str | Path) -> None:
    options = ["--python", python, "--quiet", "--disable-pip-version-check", "--no-input"]
    variables = environment.variables() | index_settings.pip_variables()
    command = [*pip_program.command(), *map(str, [*options, *arguments])]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if result.returncode:
        raise Error(f"pip cannot install that. Change the requirements.\n{result.stderr.strip()}")


def stored(wheel: Path) -> Path:
    """Put a file of this machine into the store, as if it had been downloaded."""

    def copy(destination: Path) -> None:
        shutil.copyfile(wheel, destination)

    return download.download(wheel.name, download.file_hash(wheel), 0, copy)


def torch_wheel(version: str, pin: dict[str, str] | None) -> str:
    """A requirement for a pinned torch: the very file, if the lock has one for this Python."""
    if not pin:
        return f"torch=={version}"
    return str(pypi.get(Package("torch", version, size=0, **pin)))


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def newest(python: Bundle, requirements: Sequence[str]) -> list[Package]:
    """The wheels that meet the requirements today. These may name files of the store."""
    from rules_torch.pins.resolve.requirements import choose  # Late, as it loads pip.

    print(f"Choosing the packages for {python.name}", file=sys.stderr)
    return choose(partial(pip, interpreter(python)), requirements)


def resolve(python: Bundle, requirements: Sequence[str]) -> list[Package]:
    """What `newest` gave when this store was first asked."""

    def fill(staged: Path) -> None:
        chosen = newest(python, requirements)
        (staged / "packages.json").write_text(json.dumps(list(map(dataclasses.asdict, chosen))))

    folder = (
        store.home()
        / "installed"
        / _key(python.name, sorted(requirements), *index_settings.addresses())
    )
    store.create(folder, fill)
    return [Package(**each) for each in json.loads((folder / "packages.json").read_bytes())]


def create(python: Bundle, packages: Sequence[Package]) -> Path:
    """Return the interpreter of an environment that has the packages. Do not install into it."""
    base = interpreter(python)

    def fill(staged: Path) -> None:
        venv = [str(base), "-m", "venv", "--without-pip", str(staged)]
        subprocess.run(venv, env=environment.variables(), check=True)
        for each in packages:
            tree = fetch.tree(Bundle(each.name, "pypi", each.version, packages=(each,)))
            site = site_packages(staged / "bin" / "python")
            shutil.copytree(tree, site, copy_function=_link_over, dirs_exist_ok=True)

    folder = store.home() / "installed" / _key(base, sorted(each.sha256 for each in packages))
    store.create(folder, fill)
    return folder / "bin" / "python"


def _link_over(source: str, destination: str) -> None:
    # Several of NVIDIA's wheels hold the same `__init__.py`. A copy would write into the store.
    if not os.path.lexists(destination):
        files.link_or_copy(source, destination)


def site_packages(python: Path) -> Path:
    return max(python.parents[1].glob("lib/python3*/site-packages"))
