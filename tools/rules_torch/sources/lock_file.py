"""The lock beside a release manifest: each source's pin, and the packages that its builds get."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins.fetch import index_settings, pypi
from rules_torch.pins.lock import Bundle, Package
from rules_torch.pins.resolve import sdist, state
from rules_torch.pins.resolve.index import Index
from rules_torch.sources import lock
from rules_torch.sources.resolver import Resolver
from rules_torch.sources.source import Source
from rules_torch.sources.spec import Spec

FORMAT = 1
_FIX = "Restore it from version control, or remove it to pin everything anew."


def beside(manifest: Path) -> Path:
    return manifest.with_name(f"{manifest.name.removesuffix('.toml')}.lock")


def _read(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != FORMAT:
            raise Error(f"{path} has format {data['format']}. Upgrade rules-torch, or remove it.")
        for entry in data["sources"].values():
            for listed in entry.get("builds", {}).values():
                list(map(_package, listed))
        return dict(data["sources"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Error(f"{path} is damaged, or is not a lock of ours: {error}. {_FIX}") from None


def _package(entry: Any) -> Package:
    package = Package(size=0, **entry)
    if not re.fullmatch(r"[0-9a-f]{64} [^/\0]+\.whl", f"{package.sha256} {package.file}"):
        raise ValueError(f"{package.file} with the hash {package.sha256}")
    return package


@contextlib.contextmanager
def _indexes(options: Sequence[str]) -> Iterator[None]:
    """As with pip, those of a requirements file count for build requirements too."""
    before = dict(os.environ)
    if options:
        os.environ.update(index_settings.as_variables(Index(more=options).pip_settings()))
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


class Lock:
    """`entries` go by the texts of specs. With no `path`, pins last as long as the command."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.entries: dict[str, Any] = _read(path) if path and path.exists() else {}
        self._resolver = Resolver(self.entries)
        self._written = json.dumps(self.entries, sort_keys=True)
        self._used: dict[str, set[str]] = {}
        self._chosen: dict[tuple[str, ...], list[Package]] = {}

    def source(self, spec: Spec, pythons: Sequence[str]) -> Source:
        """As `Resolver.resolve`."""
        self._used.setdefault(spec.text, set())
        if self.entries.get(spec.text, {}).get("only_wheels"):
            raise sdist.OnlyWheelsError(spec.text, [])
        try:
            source = self._resolver.resolve(spec, pythons)
        except sdist.OnlyWheelsError:
            self.entries[spec.text] = {"only_wheels": True}
            raise
        self.entries.setdefault(spec.text, {}).update(lock.entries([source]).get(spec.text, {}))
        return source

    def packages(self, spec: Spec, python: Bundle, requirements: Sequence[str]) -> list[Package]:
        """The wheels that meet the requirements of a source's build."""
        if not self.path and not spec.index_options:
            return pip_environments.resolve(python, requirements)
        with _indexes(spec.index_options):
            found = self._locked(spec, python, requirements)
            for each in found if spec.index_options else ():
                pypi.get(each)  # Later it would be looked for on the usual indexes.
        return found

    def _locked(self, spec: Spec, python: Bundle, requirements: Sequence[str]) -> list[Package]:
        named = {os.path.basename(each) if os.path.isabs(each) else each for each in requirements}
        key = f"{python.name}: {' | '.join(sorted(named))}"
        builds = self.entries[spec.text].setdefault("builds", {})
        if key not in builds:
            if (asked := (key, *spec.index_options)) not in self._chosen:
                self._chosen[asked] = pip_environments.newest(python, requirements)
            found = map(dataclasses.asdict, sorted(self._chosen[asked], key=lambda each: each.name))
            builds[key] = [{k: v for k, v in each.items() if v and k != "size"} for each in found]
            self.write()
        self._used[spec.text].add(key)
        return list(map(_package, builds[key]))

    def drop_unused(self, unfinished: Collection[str]) -> None:
        """Forget what was not asked for. The builds of `unfinished` sources may yet ask."""
        for text, entry in list(self.entries.items()):
            if text not in self._used:
                del self.entries[text]
            elif text not in unfinished:
                builds = {k: v for k, v in entry.pop("builds", {}).items() if k in self._used[text]}
                entry.update({"builds": builds} if builds else {})

    def write(self) -> bool:
        """Whether there was a change to write."""
        now = json.dumps(self.entries, sort_keys=True)
        if not self.path or now == self._written:
            return False
        text = json.dumps({"format": FORMAT, "sources": self.entries}, indent=1, sort_keys=True)
        state.write({self.path: f"{text}\n".encode()})
        self._written = now
        return True
