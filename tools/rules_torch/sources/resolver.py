"""Gives each spec a hash or a commit, and puts its content into the store."""

from __future__ import annotations

import functools
import shutil
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pip._internal.models.link import Link

from rules_torch.errors import Error
from rules_torch.pins.fetch import download
from rules_torch.pins.resolve import sdist
from rules_torch.pins.resolve.index import File, Index
from rules_torch.sources import git, lock
from rules_torch.sources.source import Archive, Source
from rules_torch.sources.spec import Spec


class Resolver:
    """`locked` is what `lock.entries` gave earlier. To move a source, leave its entry out."""

    def __init__(self, locked: Mapping[str, Any] | None = None) -> None:
        self._locked = {} if locked is None else locked
        self._index = functools.cache(lambda options: Index(more=options))

    def resolve(self, spec: Spec, pythons: Sequence[str] = ()) -> Source:
        """A name gets its newest sdist that is for all of `pythons`.

        No network is used for a source that is locked and in the store. Raises
        `sdist.OnlyWheelsError` for a wheel, and for a name that has nothing but wheels.
        """
        if spec.hashes and (spec.is_git or (spec.path and spec.path.is_dir())):
            raise Error(f"{spec.text} is no archive, so its --hash cannot be checked. Remove it.")
        if spec.path and spec.path.is_dir():
            return Source(spec, None, spec.path)
        pin = lock.pin_of(spec, self._locked)
        if spec.is_git:
            remote = git.Remote(spec.url)
            pin = pin if isinstance(pin, git.Commit) else remote.resolve()
            return Source(spec, pin, remote.stored(pin.commit))
        if isinstance(pin, Archive):
            _check_unchanged(spec, pin)
            get = functools.partial(self._copy, spec, pin.file)
            stored = download.download(pin.file, pin.sha256, 0, get)
        else:
            stored, version = self._newest(spec, pythons)
            pin = Archive(stored.name, stored.parent.name, version)
        _check_archive(spec, stored)
        return Source(spec, pin, stored)

    def _newest(self, spec: Spec, pythons: Sequence[str]) -> tuple[Path, str]:
        if spec.is_on_index:
            index, pre = self._index(spec.index_options), "--pre" in spec.index_options
            version, file = sdist.choose(index, spec.name, spec.specifier, pythons, pre)
            return index.stored(file), str(version)
        name = spec.path.name if spec.path else Link(spec.url).filename
        if name.endswith(".whl"):
            raise sdist.OnlyWheelsError(name, [name])
        return download.unpinned(name, functools.partial(self._copy, spec, name)), ""

    def _copy(self, spec: Spec, name: str, destination: Path) -> None:
        if spec.path:
            shutil.copyfile(spec.path, destination)
            return
        index = self._index(spec.index_options)
        listed = [] if spec.url else index.files(spec.name)
        url = spec.url or next((file.url for file in listed if file.name == name), "")
        if not url:
            raise Error(
                f"the package index no longer has {name}, which the lock names. Set "
                "RULES_TORCH_MIRROR to a folder that has it, or pin that source anew."
            )
        index.copy(File(name, url, {}), destination)


def _check_unchanged(spec: Spec, pin: Archive) -> None:
    """Else the store's copy would be built in place of the user's newer file."""
    if spec.path and download.file_hash(spec.path) != pin.sha256:
        raise Error(f"{spec.path} has changed since it was locked. Restore it, or `bump` it.")


def _check_archive(spec: Spec, file: Path) -> None:
    found = {kind: download.file_hash(file, kind) for kind in {kind for kind, _ in spec.hashes}}
    if spec.hashes and not set(found.items()) & set(spec.hashes):
        has = " and ".join(f"{kind}:{digest}" for kind, digest in sorted(found.items()))
        raise Error(
            f"{file.name} has the hash {has}, which is not among those given for {spec.text}. "
            "If they are only its wheels', and you trust this file, add its hash."
        )
    if not tarfile.is_tarfile(file) and not zipfile.is_zipfile(file):
        fix = "For a repository, write git+URL." if spec.url else "For a list of sources, use -r."
        raise Error(f"{spec.text} is no tar or zip archive. {fix}")
