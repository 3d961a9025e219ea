"""Adds a release to a folder that installers may be reading. No package in it ever changes."""

from __future__ import annotations

import contextlib
import fcntl
import filecmp
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from rules_torch.commands.release import folder
from rules_torch.errors import Error
from rules_torch.formats import container
from rules_torch.pins.fetch import files
from rules_torch.pins.fetch.download import file_hash

_SUMS = "SHA256SUMS"
# What builds have given. All else that we write is made from these.
_CONTENT = ("wheels/*.whl", "conda/*/*.conda", "archives/*", "records/*")


def content(release: Path) -> list[Path]:
    """By their paths in the release."""
    found = (path for pattern in _CONTENT for path in release.glob(pattern) if path.is_file())
    return sorted(path.relative_to(release) for path in found)


def _sums(release: Path) -> dict[Path, str]:
    text = (release / _SUMS).read_text(encoding="utf-8") if (release / _SUMS).is_file() else ""
    rows = (line.partition("  ") for line in text.splitlines())
    return {Path(name): digest for digest, _, name in rows}


def check(output: Path) -> None:
    """Refuse what is not a release, and one whose packages new checksums would hide damage of."""
    is_free = not output.exists() or (output.is_dir() and not any(output.iterdir()))
    if not is_free and not (output / _SUMS).is_file():
        raise Error(f"{output} already exists, and is no release. Name a new folder, or remove it")
    sums = _sums(output)
    for name in content(output):
        if name in sums and file_hash(output / name) != sums[name]:
            raise Error(f"{output / name} has changed since its release. Restore it, or remove it")


def check_new(output: Path, file: Path) -> None:
    """Refuse a package whose name stands for other bytes already."""
    old = output / folder.place_of(file)
    if file.suffix in container.FORMATS and old.exists() and not filecmp.cmp(file, old, False):
        raise Error(
            f"{old} is there already with other content, and a released file never changes. Give "
            "the new one another `local_version`, or take it out of the manifest"
        )


@contextlib.contextmanager
def _alone(output: Path) -> Iterator[None]:
    descriptor = os.open(output, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _turn(name: Path) -> tuple[bool, bool, int]:
    """What a page links to comes before the page, and the checksums come last."""
    return name.name == _SUMS, name.name in ("index.html", "repodata.json"), -len(name.parts)


def publish(staged: Path, output: Path, torches: Mapping[str, str]) -> None:
    """Give `staged` its indexes, and make it `output` or add it to that."""
    if not (output / _SUMS).is_file():
        folder.finish(staged, torches)
        staged.replace(output)
        return
    with _alone(output):
        before, kept = _sums(output), content(output)
        for name in kept:
            if (staged / name).exists():
                check_new(output, staged / name)  # Another release may have come in between.
                (staged / name).unlink()
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            files.link_or_copy(str(output / name), str(staged / name))
        folder.finish(staged, torches)
        after = _sums(staged)
        for name in sorted({*after, Path(_SUMS)}.difference(kept), key=_turn):
            old = output / name
            if not old.is_file() or not filecmp.cmp(staged / name, old, shallow=False):
                old.parent.mkdir(parents=True, exist_ok=True)
                (staged / name).replace(old)
        _remove_pages(output, before.keys() - after.keys())


def _remove_pages(output: Path, unlisted: set[Path]) -> None:
    """Those that only packages which the user has removed were on."""
    if any(name.suffix == ".whl" for name in unlisted):
        for page in output.glob("simple*/**/index.html"):
            if page.relative_to(output) in unlisted:
                page.unlink()
