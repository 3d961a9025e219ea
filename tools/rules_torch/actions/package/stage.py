"""Lays out the tree that all three formats hold."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rules_torch.actions.package import binaries, cmake, entries, templates
from rules_torch.actions.package.description import (
    NATIVE,
    Component,
    Description,
    Linked,
    StaticLibraries,
)
from rules_torch.actions.package.entries import Entry
from rules_torch.audit import policy
from rules_torch.errors import Error
from rules_torch.formats import elf


@dataclass(frozen=True)
class Binary:
    """A linked file, and its place in the tree."""

    description: Description
    linked: Linked
    path: str
    rpath: list[str]

    def write(self, copy: Path) -> Path:
        binaries.prepare(self.description, self.linked, self.rpath, copy).chmod(0o755)
        return copy


def root(description: Description) -> str:
    """The folder that holds lib, bin, include and share."""
    return description.top if description.format == "archive" else description.root


def stage(description: Description, scratch: Path) -> list[Entry]:
    """The files below site-packages, or below a zip's top. Changed copies go to `scratch`."""
    # Mistakes in the paths are reported before the slow work on the binaries.
    plain = plain_files(description)
    static = list(_static_libraries(description, scratch))
    linked = [
        Entry(binary.path, binary.write(scratch / f"binary-{index}"), True, binary.linked.label)
        for index, binary in enumerate(linked_files(description))
    ]
    return entries.merge([*plain, *static, *linked])


def plain_files(description: Description) -> list[Entry]:
    """The files that are packed as they are."""
    _check_delivery(description)
    return entries.merge([*_files(description), *copies(description)])


def _check_delivery(description: Description) -> None:
    for component in description.delivered("required"):
        fields = ("conda",) if description.format == "conda" else ("requirement", "wheel_dir")
        if missing := [name for name in fields if not getattr(component, name)]:
            raise Error(
                f"{description.label} depends on the shared component {component.name}, which has "
                f"no `{missing[0]}`. Give it one, or make its linkage 'bundled'"
            )


def _folder(description: Description, section: str) -> str:
    return root(description) if section == NATIVE else ""


def _files(description: Description) -> Iterator[Entry]:
    for files in description.files:
        yield from entries.expand(files, _folder(description, files.section))
    for template in description.templates:
        values = templates.values(description) | template.values
        text = templates.render(template.source.read_text("utf-8"), values, template.label)
        path = entries.join(_folder(description, template.section), template.path, template.label)
        yield Entry(path, text.encode(), origin=template.label)
    for package in description.cmake:
        yield from cmake.files(package, description, _libraries(description), root(description))


def copies(description: Description) -> Iterator[Entry]:
    """Other projects' libraries, unchanged: under its own soname, a library is loaded once."""
    folder = f"{root(description)}/{description.platform.library_dir}"
    for component in description.delivered("copied"):
        for library in component.libraries:
            yield Entry(f"{folder}/{library.name}", library, True, component.name)


def linked_files(description: Description) -> Iterator[Binary]:
    """The binaries, each of which has yet to be stripped and given its search path."""
    for linked in description.linked:
        path = entries.join(_folder(description, linked.section), linked.path, linked.label)
        rpath = binaries.search_path(description, path, root(description))
        yield Binary(description, linked, path, list(dict.fromkeys([*linked.search_path, *rpath])))


def _archives(static: StaticLibraries, top: str) -> dict[str, tuple[Path, ...]]:
    archives = {f"lib/lib{name}.a": objects for name, objects in static.whole.items()}
    if static.on_demand:
        archives[f"lib/lib{top.removeprefix('lib')}_deps.a"] = static.on_demand
    return archives


def _static_libraries(description: Description, scratch: Path) -> Iterator[Entry]:
    if description.static is None:
        return
    for path, objects in _archives(description.static, description.top).items():
        archive = scratch / posixpath.basename(path)
        listing = archive.with_suffix(".objects")
        listing.write_text("".join(f'"{file}"\n' for file in objects), encoding="utf-8")
        # `q` keeps objects that have the same base name, and `D` leaves out times and owners.
        binaries.run(description, "ar", "qcsD", archive, f"@{listing}")
        yield Entry(f"{description.top}/{path}", archive, origin=description.label)
    for file in (*description.static.prebuilt, *description.static.prebuilt_whole):
        yield Entry(f"{description.top}/lib/{file.name}", file, origin=str(file))


def _libraries(description: Description) -> cmake.Libraries:
    folder, static = description.platform.library_dir, description.static
    own = [each for each in description.linked if each.section == NATIVE]
    if static is None:
        own = [each for each in own if each.path.startswith(f"{folder}/")]
        return cmake.Libraries(
            shared=[each.path for each in own],
            optional=[each.path for each in own if _needs_driver(each.source)],
        )
    archives = list(_archives(static, description.top))
    whole = len(static.whole)
    copied = {entry.path.rpartition("/")[2] for entry in copies(description)}
    return cmake.Libraries(
        whole=[*archives[:whole], *(f"lib/{file.name}" for file in static.prebuilt_whole)],
        on_demand=[*archives[whole:], *(f"lib/{file.name}" for file in static.prebuilt)],
        external=[f"{folder}/{name}" for name in static.shared if name in copied],
        link_flags=[
            *(f"-l:{name}" for name in static.shared if name not in copied),
            *static.link_flags,
        ],
    )


def _needs_driver(library: Path) -> bool:
    return elf.is_elf(library) and any(map(policy.is_driver, elf.needed(library)))


def licenses(description: Description) -> list[Entry]:
    """The licence files of the package and of all that it contains, relative to their folder."""

    def of(component: Component) -> Iterator[Entry]:
        for source, name in component.license_files.items():
            path = f"third_party/{component.name}/{name}"
            yield Entry(path, Path(source), origin=component.name)

    own = description.metadata.license_files.items()
    return entries.merge(
        [
            *(Entry(name, Path(source), origin=description.label) for source, name in own),
            *(entry for each in description.delivered("linked", "copied") for entry in of(each)),
        ]
    )
