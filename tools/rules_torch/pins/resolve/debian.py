"""Debian's archive, read by apt with a private state, so that its signatures are checked."""

from __future__ import annotations

import email
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.fetch import debian, store
from rules_torch.pins.fetch.download import file_hash
from rules_torch.pins.lock import Package
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.manifest.recipe import Debian
from rules_torch.pins.resolve import locks, versions
from rules_torch.pins.resolve.locks import Lock

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class File:
    path: str
    sha256: str
    size: int


def upstream_version(version: str) -> str:
    """The makers' version: no epoch, no revision, no mark of repacking."""
    version = re.sub(r"^\d+:", "", version).partition("-")[0]
    return re.sub(r"[+~.](dfsg|ds|repack)\d*.*$", "", version)


class Archive:
    def __init__(self) -> None:
        self._updated: set[str] = set()

    def files(self, origin: Debian) -> dict[str, File]:
        """The wanted file for each of the makers' versions that the suite has."""
        command = (
            ("apt-cache", "show") if origin.binary else ("apt-cache", "showsrc", "--only-source")
        )
        text = self.ask(origin, *command, "--", origin.binary or origin.source).stdout
        found: dict[str, File] = {}
        for block in filter(str.strip, text.split("\n\n")):
            entry = email.message_from_string(block)
            version = upstream_version(entry["Version"])
            if origin.binary:
                found[version] = File(entry["Filename"], entry["SHA256"], int(entry["Size"]))
                continue
            for line in entry["Checksums-Sha256"].strip().splitlines():
                sha256, size, name = line.split()
                if re.search(rf"\.{re.escape(origin.part)}\.tar\.\w+$", name):
                    found[version] = File(f"{entry['Directory']}/{name}", sha256, int(size))
        return found

    def ask(self, origin: Debian, program: str, *words: str) -> subprocess.CompletedProcess[str]:
        """Run one of apt's programs on the origin's suite, with nothing installed."""
        keyring = os.environ.get("RULES_TORCH_DEBIAN_KEYRING", _KEYRING)
        if not shutil.which("apt-get") or not Path(keyring).is_file():
            raise Error(
                f"locking a Debian origin needs apt and the keyring {keyring}. Install apt and "
                "debian-archive-keyring, or set RULES_TORCH_DEBIAN_KEYRING."
            )
        kind = "deb" if origin.binary else "deb-src"
        name = f"{origin.suite}-{kind}"
        state = store.home() / "apt" / name
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "parts",
            "Dir::State::Lists": state / "lists",
            "Dir::State::Status": os.devnull,
            "Dir::Cache": state / "cache",
            "Acquire::Languages": "none",
            "Acquire::GzipIndexes": "false",
            "Acquire::AllowInsecureRepositories": "false",
            "APT::Update::Error-Mode": "any",
        }
        # A file of its own, read last, so that the system's hooks do not run on an update.
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        config = "".join(f'{key} "{value}";\n' for key, value in settings.items())
        config += "".join(f"#clear APT::Update::{hook};\n" for hook in hooks)
        options = [f"--config-file={state / 'apt.conf'}", "--quiet"]
        with store.locked(f"apt-{name}"):
            if name not in self._updated:
                for folder in ("parts", "lists/partial", "cache"):
                    (state / folder).mkdir(parents=True, exist_ok=True)
                (state / "apt.conf").write_text(config)
                line = f"{kind} [arch=amd64 signed-by={keyring}] {debian.mirror()} {origin.suite}"
                (state / "sources.list").write_text(f"{line} main contrib\n")
                result = _run("apt-get", *options, "update")
                if result.returncode:
                    raise Error(
                        f"cannot read or verify Debian's suite {origin.suite}. Check the network, "
                        f"the mirror and the keyring.\n{result.stderr.strip()}"
                    )
                self._updated.add(name)
            return _run(program, *options, *words)


class Binaries:
    """Bundles of Debian's binary packages with all that they depend on."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def versions(self, want: Want, package: str = "") -> list[str]:
        origin = Debian(want.recipe.suite, binary=package or want.recipe.packages[0])
        return sorted(self._archive.files(origin), key=versions.key)

    def resolve(
        self,
        want: Want,
        old: Lock | None,
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> Lock:
        """A suite is one moment of Debian, so all packages move together."""
        main = want.recipe.packages[0]
        origin = Debian(want.recipe.suite, binary=main)
        if want.version not in self.versions(want):
            raise versions.missing(main, want.version, self.versions(want))
        install = ("install", "--simulate", "--no-install-recommends", "--", *want.recipe.packages)
        plan = self._archive.ask(origin, "apt-get", *install)
        if plan.returncode:
            raise Error(f"apt cannot install {want.name}. Correct its recipe.\n{plan.stderr}")
        chosen = re.findall(r"(?m)^Inst (\S+) \((\S+)", plan.stdout)
        names = [f"{name}={version}" for name, version in chosen if name not in want.recipe.drop]
        text = self._archive.ask(origin, "apt-cache", "show", "--", *names).stdout
        packages: list[dict[str, Any]] = [
            {
                "name": entry["Package"],
                "version": entry["Version"],
                "subdir": entry["Filename"].rpartition("/")[0],
                "file": entry["Filename"].rpartition("/")[2],
                "sha256": entry["SHA256"],
                "size": int(entry["Size"]),
            }
            for entry in map(email.message_from_string, filter(str.strip, text.split("\n\n")))
        ]
        for package in packages:
            package["sha1"] = file_hash(debian.get(Package(**package)), "sha1")
        packages.sort(key=lambda package: (package["name"] != main, package["name"]))
        return locks.assemble(want, "NOASSERTION", {"packages": packages})


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=False)
