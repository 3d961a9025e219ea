"""PyPI's files, downloaded by pip so that the user's index, proxy and certificates apply."""

from __future__ import annotations

import errno
import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rules_torch.pins.fetch import (
    archive,
    files,
    index_settings,
    pip_program,
    pytorch_index,
    transfer,
)
from rules_torch.pins.fetch.download import download
from rules_torch.pins.fetch.transfer import UnavailableError
from rules_torch.pins.lock import Package


def get(package: Package) -> Path:
    """Return the store's copy of a wheel or source distribution."""
    get = partial(_from_url if package.url else _pip_download, package)
    return download(package.file, package.sha256, package.size, get)


def _from_url(package: Package, destination: Path) -> None:
    transfer.copy(index_settings.with_login(package.url), destination, package.size)


def unpack(package: Package, file: Path, tree: Path, keep: Callable[[str], bool]) -> None:
    """Lay a wheel out like site-packages, or unpack a source distribution's top folder."""
    if not package.file.endswith(".whl"):
        archive.extract(file, tree, "*", keep)
        return
    archive.extract(file, tree, keep=lambda name: ".data/" in name or keep(name))
    for data in sorted(tree.glob("*.data")):
        for scheme in sorted(data.iterdir()):
            files.merge(scheme, tree if scheme.name.endswith("lib") else tree / scheme.name)
        data.rmdir()


def selection_flags(package: Package) -> list[str]:
    """The flags that make pip accept this very file, whatever the host's Python and platform."""
    if not package.file.endswith(".whl"):
        return [f"--no-binary={package.name}"]
    pythons, abis, platforms = (tag.split(".") for tag in package.file[:-4].split("-")[-3:])
    flags = ["--only-binary=:all:", f"--implementation={pythons[-1][:2]}"]
    if len(pythons[-1]) > len("py3"):
        flags.append(f"--python-version={pythons[-1][2:]}")
    return flags + [f"--abi={abi}" for abi in abis] + [f"--platform={tag}" for tag in platforms]


def _pip_download(package: Package, destination: Path) -> None:
    requirements = destination.with_name("requirements.txt")
    requirements.write_text(f"{package.name}=={package.version} --hash=sha256:{package.sha256}\n")
    command = [*pip_program.command(), "download", "--quiet", "--no-deps"]
    command += ["--no-cache-dir", "--no-input"]
    command += ["--disable-pip-version-check", "--ignore-requires-python", "--require-hashes"]
    command += [f"--requirement={requirements}", f"--dest={destination.parent}"]
    variables = index_settings.pip_variables()
    if package.subdir:
        variables |= index_settings.as_variables(pytorch_index.pip_settings(package.subdir))
    result = subprocess.run(
        command + selection_flags(package),
        env={**os.environ, **variables, "TMPDIR": str(destination.parent)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode and os.strerror(errno.ENOSPC) in result.stdout:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if result.returncode or not destination.is_file():
        said = "\n    ".join(result.stdout.strip().splitlines()[-8:])
        raise UnavailableError(f"pip did not deliver it:\n    {said}")
