"""conda packages, found and solved by py-rattler."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

import rattler
from rattler import MatchSpec, RepoDataRecord
from rattler.exceptions import GatewayError, InvalidMatchSpecError, SolverError
from rattler.package import BuildString

from rules_torch.errors import Error
from rules_torch.pins.manifest.model import Want
from rules_torch.pins.resolve import locks, versions
from rules_torch.pins.resolve.locks import Lock


def main_package(want: Want) -> str:
    return want.recipe.packages[0].split()[0]


class Conda:
    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._gateway = rattler.Gateway()

    def _wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run(work)
        except GatewayError as error:
            raise Error(
                f"cannot read the conda channel {self._channel}: {error}. "
                "Check the network, or name a mirror."
            ) from None

    def _records(self, want: Want, text: str) -> list[RepoDataRecord]:
        """The packages that match, best last."""
        subdirs: Any = [want.recipe.subdir, "noarch"]
        query = self._gateway.query([self._channel], subdirs, [_spec(text)], recursive=False)
        found = [record for group in self._wait(query) for record in group]
        return sorted(
            (record for record in found if _fits(record, want)),
            key=lambda r: (r.version, r.build_number, r.file_name.endswith(".conda"), r.file_name),
        )

    def versions(self, want: Want, package: str = "") -> list[str]:
        records = self._records(want, package or want.recipe.packages[0])
        return sorted({str(record.version) for record in records}, key=versions.key)

    def resolve(
        self,
        want: Want,
        old: Lock | None,
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> Lock:
        """Packages of `old` stay unless they must move. `pins` gives exact versions by name."""
        main = main_package(want)
        available = self.versions(want)
        if want.version not in available:
            modern = dataclasses.replace(want.recipe, glibc="2.99")
            if want.version in self.versions(dataclasses.replace(want, recipe=modern)):
                raise Error(
                    f"{main} {want.version} needs a glibc above {want.recipe.glibc}, the ceiling "
                    f"of the systems that {want.name} must run on. Choose an older version."
                )
            raise versions.missing(main, want.version, available)
        build = " ".join(want.recipe.packages[0].split()[2:])
        specs = [f"{main} =={want.version} {build}".strip(), *want.recipe.packages[1:]]
        before = locks.packages(old)
        if want.recipe.dependencies:
            records = self._solve(want, specs, before, pins, banned)
        else:
            records = self._pick(want, specs, before, pins, banned)
        entries = {
            record.name.normalized: _entry(record)
            for record in records
            if record.name.normalized not in want.recipe.drop
        }
        packages = [entries[name] for name in sorted(entries, key=lambda n: (n != main, n))]
        return locks.assemble(want, entries[main]["license"], {"packages": packages})

    def _pick(
        self,
        want: Want,
        specs: Sequence[str],
        before: Mapping[str, Mapping[str, Any]],
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> list[RepoDataRecord]:
        chosen: dict[str, RepoDataRecord] = {}
        for text in (*want.recipe.optional, *specs):
            name = text.split()[0]
            found = [
                record
                for record in self._records(want, text)
                if pins.get(name, str(record.version)) == str(record.version)
                and not banned(name, str(record.version))
            ]
            kept = [r for r in found if r.file_name == before.get(name, {}).get("file")]
            if found:
                chosen[name] = (kept or found)[-1]
            elif name in pins:
                raise versions.missing(f"{text!r}", pins[name], self.versions(want, text))
            elif text in specs:
                raise Error(
                    f"{want.name} needs {text!r}, and the channel has none that is allowed. It "
                    f"has: {', '.join(self.versions(want, name)[-8:]) or 'no version'}."
                )
        return list(chosen.values())

    def _solve(
        self,
        want: Want,
        specs: Sequence[str],
        before: Mapping[str, Mapping[str, Any]],
        pins: Mapping[str, str],
        banned: Callable[[str, str], object],
    ) -> list[RepoDataRecord]:
        locked = [
            record
            for name, package in before.items()
            for record in self._records(want, name)
            if record.file_name == package.get("file")
        ]
        system = {"__glibc": want.recipe.glibc, "__linux": "4.18", "__unix": "0"}
        if want.recipe.subdir.startswith("win"):
            system = {"__win": "10"}
        virtual = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), BuildString("0")
            )
            for name, version in system.items()
        ]
        constraints = [f"{name} =={version}" for name, version in pins.items()]
        subdirs: Any = [want.recipe.subdir, "noarch"]
        while True:
            work = rattler.solve(
                [self._channel],
                [_spec(text) for text in specs],
                gateway=self._gateway,
                platforms=subdirs,
                locked_packages=locked,
                virtual_packages=virtual,
                constraints=[_spec(text) for text in constraints],
            )
            try:
                records = self._wait(work)
            except SolverError as error:
                raise Error(
                    f"{want.name} {want.version} cannot be had with glibc {want.recipe.glibc} "
                    f"and the manifest's holds and bans. Choose another version.\n{error}"
                ) from None
            pairs = [(record.name.normalized, str(record.version)) for record in records]
            refused = [f"{name} !={version}" for name, version in pairs if banned(name, version)]
            if not refused:
                return list(records)
            constraints += refused


def _spec(text: str) -> MatchSpec:
    try:
        return MatchSpec(text)
    except InvalidMatchSpecError as error:
        raise Error(f"{text!r} is no conda match spec: {error}. Correct the recipe.") from None


def _fits(record: RepoDataRecord, want: Want) -> bool:
    """Whether the package runs on the recipe's glibc."""
    glibc = rattler.Version(want.recipe.glibc)
    needs = (text.split()[1:2] for text in record.depends if text.startswith("__glibc"))
    return all(rattler.VersionSpec(need[0]).matches(glibc) for need in needs if need)


def _entry(record: RepoDataRecord) -> dict[str, Any]:
    if not record.sha256:
        raise Error(f"the channel gives no SHA-256 for {record.file_name}. Choose another version.")
    return {
        "name": record.name.normalized,
        "version": str(record.version),
        "build": str(record.build),
        "subdir": str(record.subdir),
        "file": record.file_name,
        "sha256": record.sha256.hex(),
        "size": record.size,
        "license": record.license or "NOASSERTION",
    }
