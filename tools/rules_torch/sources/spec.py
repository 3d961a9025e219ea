"""What the user asks for, before anything is looked up."""

from __future__ import annotations

import dataclasses
import posixpath
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from rules_torch.errors import Error


@dataclass(frozen=True)
class Spec:
    """One project: a name on the package index, a `url`, or a `path` on this machine.

    `text` names it in locks and messages, and holds no login. `name` is empty where only the
    project itself could tell it.
    """

    text: str
    name: str = ""
    specifier: str = ""
    url: str = field(default="", repr=False)
    path: Path | None = None
    subdirectory: str = ""
    marker: str = field(default="", compare=False)
    # Algorithms with digests. Its archive must have one of them.
    hashes: tuple[tuple[str, str], ...] = ()
    # For its build backend, from `--config-settings`.
    settings: Mapping[str, str | list[str]] = field(default_factory=dict, hash=False)
    # pip's options for indexes, from the requirements files.
    index_options: tuple[str, ...] = field(default=(), repr=False)

    @property
    def is_git(self) -> bool:
        return self.url.startswith("git+")

    @property
    def is_on_index(self) -> bool:
        return not self.url and not self.path

    @property
    def label(self) -> str:
        """A short name for tables. Two specs may share one."""
        remote = urllib.parse.urlsplit(self.url).path.rsplit("@", 1)[0].rstrip("/")
        place = self.subdirectory or str(self.path or remote)
        return self.name or posixpath.basename(place).removesuffix(".git") or self.text


@dataclass(frozen=True)
class Wanted:
    """Everything that was read. Which of it counts depends on the Python, through markers."""

    specs: Sequence[Spec]
    constraints: Sequence[Spec] = ()

    def select(self, python: str, machine: str = "x86_64") -> list[Spec]:
        """One spec for each project, in their order. `python` is like `3.14t` or `3.12.15`."""
        environment = _environment(python, machine)

        def applies(spec: Spec) -> bool:
            return not spec.marker or Marker(spec.marker).evaluate(environment)

        found: dict[str, Spec] = {}
        for spec in filter(applies, self.specs):
            key = spec.name or spec.text
            found[key] = _both(found[key], spec) if key in found else spec
        for spec in filter(applies, self.constraints):
            if spec.name in found:
                found[spec.name] = _both(found[spec.name], spec)
        return list(found.values())


def _environment(python: str, machine: str) -> dict[str, str]:
    numbers = [*python.removesuffix("t").split("."), "0"]
    return {
        "implementation_version": ".".join(numbers[:3]),
        "platform_machine": machine,
        "python_full_version": ".".join(numbers[:3]),
        "python_version": ".".join(numbers[:2]),
    }


def _both(first: Spec, second: Spec) -> Spec:
    """What meets two specs of one project. An address counts before a range."""
    if first.is_on_index and second.is_on_index:
        specifier = str(SpecifierSet(first.specifier) & second.specifier)
        chosen = dataclasses.replace(first, text=first.name + specifier, specifier=specifier)
    elif first.is_on_index or second.is_on_index or first.text == second.text:
        chosen = second if first.is_on_index else first
    else:
        raise Error(f"{first.name} is wanted as {first.text} and as {second.text}. Keep one.")
    hashes = first.hashes or second.hashes
    if first.hashes and second.hashes:
        hashes = tuple(each for each in first.hashes if each in second.hashes)
        if not hashes:
            raise Error(f"{chosen.text} is given twice, with no hash in common. Keep one.")
    settings = {**first.settings, **second.settings}
    return dataclasses.replace(chosen, hashes=hashes, settings=settings)
