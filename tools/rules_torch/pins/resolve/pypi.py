"""Python packages: one file by version, or a set of requirements resolved by pip-tools."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from email.message import Message
from pathlib import Path
from typing import Any

from packaging import tags, utils
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from pip._internal.models.link import Link

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import index_settings
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.manifest.recipe import Recipe
from rules_torch.pins.resolve import locks, versions
from rules_torch.pins.resolve.index import File, Index
from rules_torch.pins.resolve.locks import Lock

_OLD_NAMES = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}


def project(want: Want) -> str:
    return utils.canonicalize_name(want.recipe.project or want.name)


def _python(recipe: Recipe) -> tuple[int, ...]:
    """By default the interpreter that runs this, which is the one of commands and actions."""
    return tuple(map(int, recipe.python.split("."))) if recipe.python else sys.version_info[:2]


def _interpreter(recipe: Recipe) -> str:
    if not recipe.python:
        return sys.executable
    return str(fetch.tree(lock.named(f"python-{recipe.python}")) / "bin" / "python3")


def _tags(recipe: Recipe) -> list[tags.Tag]:
    """The wheel tags that the recipe accepts, best first, whatever this machine's glibc."""
    platforms = [recipe.platform] if recipe.platform.startswith("win") else []
    for minor in () if platforms else range(int(recipe.glibc.split(".")[1]), 4, -1):
        names = [f"manylinux_2_{minor}", *filter(None, [_OLD_NAMES.get(minor)])]
        platforms += [f"{name}_{recipe.platform}" for name in names]
    abi = "cp{}{}".format(*_python(recipe)) + "m" * (_python(recipe) < (3, 8))
    return [
        *tags.cpython_tags(_python(recipe), [abi], platforms),
        *tags.compatible_tags(_python(recipe), abi, platforms),
    ]


def _license(metadata: Message) -> str:
    text = (metadata["License-Expression"] or metadata["License"] or "").strip()
    try:
        return canonicalize_license_expression(text)
    except InvalidLicenseExpression:
        pass
    classifiers = [c for c in metadata.get_all("Classifier", []) if c.startswith("License ::")]
    if (not text or "\n" in text or len(text) > 60) and classifiers:
        text = classifiers[0].rpartition("::")[2]
    words = re.findall(r"[A-Za-z0-9.]+", text.partition("\n")[0][:60])
    return "-".join(["LicenseRef", *words]) if words and text != "UNKNOWN" else "NOASSERTION"


class PyPI:
    def __init__(self, index: Index) -> None:
        self.index = index

    def files(self, name: str, recipe: Recipe) -> dict[str, File]:
        """The best file of each version that has one."""
        rank = {tag: place for place, tag in enumerate(_tags(recipe))}
        best: dict[str, tuple[bool, int, str, File]] = {}
        for file in self.index.files(name):
            try:
                if recipe.sdist:
                    version, places = utils.parse_sdist_filename(file.name)[1], [0]
                else:
                    _, version, _, offered = utils.parse_wheel_filename(file.name)
                    places = [rank[tag] for tag in offered if tag in rank]
            except ValueError:  # A file of the other sort.
                continue
            if places and file.runs_on("{}.{}".format(*_python(recipe))):
                entry = (file.yanked, min(places), file.name, file)
                if str(version) not in best or entry[:3] < best[str(version)][:3]:
                    best[str(version)] = entry
        return {version: entry[3] for version, entry in best.items()}

    def versions(self, want: Want, package: str = "") -> list[str]:
        files = self.files(package or project(want), want.recipe)
        return sorted((v for v, file in files.items() if not file.yanked), key=versions.key)

    def _entry(self, name: str, version: str, want: Want, old: Lock | None) -> dict[str, Any]:
        files = self.files(name, want.recipe)
        if version not in files:
            raise versions.missing(name, version, files)
        file = files[version]
        known = locks.packages(old).get(name, {})
        if known.get("file") == file.name and file.hashes.get("sha256") in (None, known["sha256"]):
            return known
        file = self.index.pinned(file)
        size, metadata = self.index.describe(file)
        entry = {
            "name": name,
            "version": version,
            "file": file.name,
            "sha256": file.hashes["sha256"],
            "size": size,
            "license": _license(metadata),
        }
        requires = [text for text in metadata.get_all("Requires-Dist", []) if "extra" not in text]
        if requires and "library" in want.recipe.facts:
            entry["requires"] = sorted(requires)
        return entry

    def resolve(
        self,
        want: Want,
        old: Lock | None,
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> Lock:
        """Packages of `old` stay unless they must move. `pins` gives exact versions by name."""
        if want.version:
            entry = self._entry(project(want), want.version, want, old)
            return locks.assemble(want, entry["license"], {"packages": [entry]})
        before = {name: package["version"] for name, package in locks.packages(old).items()}
        for name, version in pins.items():
            if name in before and version not in self.files(name, want.recipe):
                raise versions.missing(name, version, self.files(name, want.recipe))
        constraints = [f"{name}=={version}" for name, version in pins.items()]
        while True:
            chosen = self._compile(want, before, constraints)
            refused = []
            for name, version in chosen.items():
                file = self.files(name, want.recipe).get(version)
                if banned(name, version) or not file:
                    refused.append(f"{name}!={version}")
                if not banned(name, version):
                    refused += self.index.constraints(name, version, file.name if file else "")
            if set(refused) <= set(constraints):
                break
            constraints += refused
        with ThreadPoolExecutor(8) as pool:
            entries = list(pool.map(lambda n: self._entry(n, chosen[n], want, old), sorted(chosen)))
        return locks.assemble(want, "NOASSERTION", {"packages": entries})

    def _compile(
        self, want: Want, before: Mapping[str, str], constraints: Sequence[str]
    ) -> dict[str, str]:
        for text in want.requirements:  # Unlike pip, this tells a dead index from a wrong name.
            name = re.split(r"[^\w.-]", text)[0]
            if not self.index.files(name):
                raise Error(f"{want.name} wants {name}, which the index lacks. Check the name.")
        standard = os.path.dirname(os.__file__)
        libraries = [path for path in sys.path if not path.startswith(standard)]
        # The user's other settings, such as constraints, would not be there for others.
        env = {key: value for key, value in os.environ.items() if not key.startswith("PIP_")}
        env |= index_settings.as_variables(self.index.pip_settings() | {"config-file": os.devnull})
        env |= {"PIP_ONLY_BINARY": ":all:", "PYTHONPATH": os.pathsep.join(libraries)}
        with tempfile.TemporaryDirectory() as folder:
            files = {
                "wanted.in": ["-c constraints.txt", *want.requirements],
                "constraints.txt": constraints,
                "wanted.txt": [f"{name}=={version}" for name, version in before.items()],
            }
            for name, lines in files.items():
                Path(folder, name).write_text("".join(f"{line}\n" for line in lines))
            options = "--quiet --no-config --no-header --no-annotate --allow-unsafe --strip-extras"
            command = [
                _interpreter(want.recipe),
                "-B",
                "-m",
                "piptools",
                "compile",
                *options.split(),
            ]
            command += ["--no-emit-options", f"--cache-dir={folder}/cache", "wanted.in"]
            result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            if result.returncode:
                report = result.stderr.partition("Traceback")[0].strip()
                raise Error(
                    f"the requirements of {want.name} cannot all be met. Loosen one, or choose "
                    f"another version.\n{report or result.stderr.strip().splitlines()[-1]}"
                )
            text = Path(folder, "wanted.txt").read_text()
        found = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", text))
        for name, url in re.findall(r"(?m)^([\w.-]+) @ (\S+)", text):
            found[name] = str(File.of(Link(url)).wheel_version)
        return {utils.canonicalize_name(name): version for name, version in found.items()}
