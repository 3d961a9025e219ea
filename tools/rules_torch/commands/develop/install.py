"""Brings an editable install up to date. It runs in Bazel's execution root.

A file that the user can edit is linked, so an edit takes effect at once. Whatever Bazel wrote is
copied, because the next build overwrites it. pip installs the metadata and the requirements, and
every file is in RECORD, so pip uninstalls them all.
"""

import contextlib
import csv
import dataclasses
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from rules_torch.actions.package import metadata, stage, wheel
from rules_torch.actions.package.description import Description
from rules_torch.actions.package.entries import Entry
from rules_torch.commands.develop.environment import Environment
from rules_torch.commands.develop.fingerprint import STATE
from rules_torch.launcher import scratch


@dataclasses.dataclass(frozen=True)
class Item:
    """A file of the install. It is written again when its `stamp` changes."""

    stamp: str
    write: Callable[[Path], object]


def _stamp(source: Path, extra: object = "") -> str:
    status = source.stat()
    return f"{source} {status.st_size} {status.st_ctime_ns} {extra}"


def _copy(entry: Entry, target: Path) -> None:
    with entry.open() as source, target.open("wb") as file:
        shutil.copyfileobj(source, file, 1 << 20)
    target.chmod(entry.mode)


def _item(entry: Entry, editable: Callable[[Path], str | None]) -> Item:
    if isinstance(entry.content, bytes):
        return Item(hashlib.sha256(entry.content).hexdigest(), partial(_copy, entry))
    if source := editable(entry.content):
        return Item(source, partial(os.symlink, source))
    return Item(_stamp(entry.content), partial(_copy, entry))


def items(description: Description, sources: Sequence[Path]) -> dict[str, Item]:
    """The files below site-packages. Those under one of `sources` are links."""
    prefixes = tuple(f"{folder.resolve()}/" for folder in sources)

    def editable(path: Path) -> str | None:
        real = "" if path.parts[0] == "bazel-out" else os.path.realpath(path)
        return real if real.startswith(prefixes) else None

    found = {entry.path: _item(entry, editable) for entry in stage.plain_files(description)}
    # As in a debug package, the binaries keep their symbols.
    variant = dataclasses.replace(description.variant, debug=True)
    unstripped = dataclasses.replace(description, variant=variant)
    for binary in stage.linked_files(unstripped):
        found[binary.path] = Item(_stamp(binary.linked.source, binary.rpath), binary.write)
    return found


def _install_metadata(
    description: Description, environment: Environment, with_requirements: bool
) -> None:
    name = metadata.folder(description.metadata).removesuffix(".dist-info")
    with scratch.folder() as folder:
        path = Path(folder, f"{name}-{description.wheel_tag}.whl")
        with path.open("wb") as file:
            wheel.write(description, [], file)
        # The requirements come first: if they fail, the old install is still there.
        if with_requirements and (requirements := metadata.requirements(description)):
            environment.pip("install", "--quiet", *requirements)
        environment.pip("install", "--quiet", "--force-reinstall", "--no-deps", path)


def _write(path: Path, text: str) -> None:
    staged = path.with_suffix(".tmp")
    staged.write_text(text, encoding="utf-8")
    staged.replace(path)


def _record(info: Path, removed: Iterable[str], present: Iterable[str]) -> None:
    with (info / "RECORD").open(newline="", encoding="utf-8") as file:
        rows = {row[0]: row for row in csv.reader(file)}
    for path in removed:
        rows.pop(path, None)
    rows |= {path: [path, "", ""] for path in present}
    staged = info / "RECORD.tmp"
    with staged.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows.values())
    staged.replace(info / "RECORD")


def update(
    description: Description,
    environment: Environment,
    sources: Sequence[Path],
    with_requirements: bool = True,
    fingerprint: str = "",
) -> int:
    """Install the package, and return how many files changed."""
    site = environment.site_packages
    info = site / metadata.folder(description.metadata)
    wanted = items(description, sources)
    identity = repr((description.metadata, metadata.requirements(description), with_requirements))
    state = json.loads((info / STATE).read_bytes()) if (info / STATE).exists() else {}
    installed: dict[str, str] = state["files"] if state.get("identity") == identity else {}
    changed = [
        path
        for path, item in wanted.items()
        if installed.get(path) != item.stamp or not os.path.lexists(f"{site}/{path}")
    ]
    removed = installed.keys() - wanted.keys()
    stamps = {path: item.stamp for path, item in wanted.items()}
    new_state = json.dumps({"identity": identity, "fingerprint": fingerprint, "files": stamps})
    if not changed and not removed:
        _write(info / STATE, new_state)
        return 0

    # All is written beside its place first, so a failure here leaves the old install whole.
    with scratch.folder(site) as staged:
        for index, path in enumerate(changed):
            wanted[path].write(staged / str(index))
        if not installed:
            _install_metadata(description, environment, with_requirements)
            origin = {"url": sources[0].as_uri(), "dir_info": {"editable": True}}
            _write(info / "direct_url.json", json.dumps(origin))
        own = [f"{info.name}/{name}" for name in ("direct_url.json", STATE)]
        _record(info, removed, [*wanted, *own])
        for index, path in enumerate(changed):
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (staged / str(index)).replace(site / path)
    for path in removed:
        (site / path).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            os.removedirs((site / path).parent)
    _write(info / STATE, new_state)
    return len(changed) + len(removed)
