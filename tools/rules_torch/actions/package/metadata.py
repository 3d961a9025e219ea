"""The files of a `.dist-info` folder, which a wheel and a conda package both carry."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.markers import Marker
from packaging.metadata import Metadata as CoreMetadata
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from rules_torch.actions.package import declared, sbom, stage
from rules_torch.actions.package.description import Component, Description, Metadata
from rules_torch.actions.package.entries import Entry
from rules_torch.audit.records import record_hash
from rules_torch.errors import Error

_DEFAULT_PYTHONS = ">=3.10"
_LISTS = ("Classifier", "License-File", "Project-URL", "Provides-Extra", "Requires-Dist")
# What follows the + on PyTorch's own index. Of torch 2.6's builds, cu126 has the newer C++ ABI.
_TORCH_BUILDS = ("cpu", "cu118", "cu124", "cu126", "cu128", "cu129", "cu130", "cu132", "xpu")
_ENTRY_POINT = re.compile(r"[\w.-]+ ?= ?[\w.]+(:[\w.]+)?")


def check(description: Description) -> None:
    """Refuse metadata that an installer would, before any work is done."""
    metadata = description.metadata
    try:
        normal = str(Version(metadata.version))
    except InvalidVersion:
        raise Error(
            f"{metadata.public_version!r} is not a version: write it like 2.6.0, 2.6.0rc1 or "
            "2.7.0.dev20250101"
        ) from None
    if normal != metadata.version.lower() or not normal.startswith(metadata.public_version):
        public, _, local = normal.partition("+")
        if public == metadata.public_version:
            raise Error(f"--local_version gives {metadata.local_version}: write it as {local}")
        raise Error(f"write the version {metadata.public_version} as {public}")
    try:
        # What another tool has written is passed on as it is.
        CoreMetadata.from_email(_metadata(description, []), validate=not metadata.declared)
    except ExceptionGroup as group:
        causes = "; ".join(map(str, group.exceptions))
        raise Error(f"the metadata of {description.label} is invalid: {causes}") from None
    for name, target in metadata.console_scripts.items():
        if ":" not in target:
            raise Error(f"the console script {name} is {target!r}: write it as 'module:function'")
    _entry_points(metadata)


def escaped(distribution: str) -> str:
    """Return the name as a wheel's files spell it."""
    return canonicalize_name(distribution).replace("-", "_")


def folder(metadata: Metadata) -> str:
    return f"{escaped(metadata.distribution)}-{metadata.version}.dist-info"


def files(description: Description) -> Iterator[Entry]:
    """All but RECORD."""
    base = folder(description.metadata)
    licenses = stage.licenses(description)
    wheel = [
        "Wheel-Version: 1.0",
        "Generator: rules_torch",
        "Root-Is-Purelib: false",
        f"Tag: {description.wheel_tag}",
    ]
    yield Entry(f"{base}/METADATA", _metadata(description, [e.path for e in licenses]).encode())
    yield Entry(f"{base}/WHEEL", "".join(f"{line}\n" for line in wheel).encode())
    yield Entry(f"{base}/sboms/{sbom.NAME}", sbom.document(description))
    if entry_points := _entry_points(description.metadata):
        yield Entry(f"{base}/entry_points.txt", entry_points.encode())
    for name, path in declared.read(description.metadata).files.items():
        yield Entry(f"{base}/{name}", path, origin="`metadata`")
    yield from (replace(entry, path=f"{base}/licenses/{entry.path}") for entry in licenses)


def record(metadata: Metadata, rows: Iterable[tuple[str, str, int]]) -> Entry:
    """RECORD, from each file's path, SHA-256 and size."""
    path, text = f"{folder(metadata)}/RECORD", io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows((name, record_hash(sha256), size) for name, sha256, size in rows)
    writer.writerow((path, "", ""))
    return Entry(path, text.getvalue().encode())


def requirements(description: Description) -> list[str]:
    """`Requires-Dist`, which never depends on the Python: markers tell the cases apart."""
    metadata = description.metadata
    lines = [_requirement(line) for line in metadata.requires]
    lines += declared.read(metadata).fields.get("Requires-Dist", [])
    if description.format == "wheel" and not metadata.is_complete:
        components = description.delivered("required")
        lines += [_requirement(_loosened(metadata, each), each.markers) for each in components]
        if others := other_builds(description):
            lines.append(_requirement("torch" + ",".join(f"!={each}" for each in others)))
        _check_torch(lines, components, description.variant.python)
    for extra, extra_lines in metadata.extras.items():
        marker = f'extra == "{canonicalize_name(extra)}"'
        lines += [_requirement(line, marker) for line in extra_lines]
    return sorted(set(lines))


def other_builds(description: Description) -> list[str]:
    """The versions that `torch==X` also admits, and that the wheel cannot load beside."""
    variant = description.variant
    unfit = [] if variant.cxx11_abi else ["cu126"]
    if variant.cuda != "cpu":
        unfit += [each for each in _TORCH_BUILDS if each[:4] != variant.cuda[:4]]
    exact = (re.fullmatch(r"torch==([^+]+)", each.requirement) for each in description.components)
    return sorted({f"{match[1]}+{each}" for match in exact if match for each in unfit})


def _check_torch(lines: Iterable[str], components: Iterable[Component], python: str) -> None:
    """Every requirement on torch that applies must allow the torch that was built against."""
    exact = [each.requirement for each in components if each.requirement.startswith("torch==")]
    where = {"extra": "", "python_version": python.removesuffix("t")}
    for wanted in map(Requirement, lines if exact else ()):
        built = exact[0].removeprefix("torch==")
        applies = wanted.name == "torch" and (not wanted.marker or wanted.marker.evaluate(where))
        if applies and not wanted.specifier.contains(built, prereleases=True):
            raise Error(
                f"the project requires {wanted}, and the wheel is built against torch {built}, so "
                "nobody could install it. Choose another --torch, or replace the requirement: "
                f"`wheel` has --torch-requirement=torch=={built}"
            )


def _loosened(metadata: Metadata, component: Component) -> str:
    """A component's requirement, or the range that stands for it if it is torch's."""
    if not metadata.torch_requirement or not component.requirement.startswith("torch=="):
        return component.requirement
    wanted = Requirement(_requirement(metadata.torch_requirement))
    built = component.requirement.removeprefix("torch==")
    if wanted.name != "torch" or not wanted.specifier.contains(built, prereleases=True):
        raise Error(
            f"`torch_requirement` is {wanted}, which excludes torch {built}, the one that the "
            "wheel is built against. Widen it, or choose another --torch"
        )
    return metadata.torch_requirement


def _requirement(line: str, marker: str = "") -> str:
    try:
        requirement = Requirement(line)
    except InvalidRequirement as error:
        raise Error(f"{line!r} is not a requirement: {error}") from None
    if marker:
        both = f"({requirement.marker}) and ({marker})" if requirement.marker else marker
        requirement.marker = Marker(both)
    return str(requirement)


def _metadata(description: Description, license_files: list[str]) -> str:
    metadata = description.metadata
    markdown = metadata.description is not None
    fields: dict[str, list[str]] = {
        "Metadata-Version": ["2.4"],
        "Name": [metadata.distribution],
        "Version": [metadata.version],
        "Summary": [metadata.summary],
        "Keywords": [",".join(metadata.keywords)],
        "Author": [metadata.author],
        "Project-URL": [metadata.homepage and f"Homepage, {metadata.homepage}"],
        "License-Expression": [metadata.license],
        "License-File": license_files,
        "Classifier": list(metadata.classifiers),
        "Requires-Python": [metadata.requires_python],
        "Provides-Extra": sorted(map(canonicalize_name, metadata.extras)),
        "Requires-Dist": requirements(description),
        "Description-Content-Type": ["text/markdown" if markdown else ""],
    }
    fields = {key: [" ".join(v.split()) for v in values if v] for key, values in fields.items()}
    base = declared.read(metadata)
    if base.fields and metadata.requires_python == _DEFAULT_PYTHONS:
        del fields["Requires-Python"]
    # Another tool's fields mean what its version of the format says, and older ones list no files.
    for version in base.fields.get("Metadata-Version", ()):
        del fields["Metadata-Version"]
        if Version(version) < Version("2.4"):
            del fields["License-File"]
    merged = {"Metadata-Version": [], **base.fields}
    for key, values in fields.items():
        if values and not (key == "Name" and key in merged):
            merged[key] = [*dict.fromkeys(merged.get(key, []) * (key in _LISTS) + values)]
    body = metadata.description.read_text("utf-8") if metadata.description else base.body
    lines = [f"{key}: {value}\n" for key, values in merged.items() for value in values]
    return "".join(lines) + ("\n" + body if body or metadata.description else "")


def _entry_points(metadata: Metadata) -> str:
    groups = {group: list(lines) for group, lines in metadata.entry_points.items()}
    for group, lines in declared.read(metadata).entry_points.items():
        groups.setdefault(group, []).extend(lines)
    for name, target in metadata.console_scripts.items():
        groups.setdefault("console_scripts", []).append(f"{name} = {target}")
    for line in (line for lines in groups.values() for line in lines):
        if not _ENTRY_POINT.fullmatch(line):
            raise Error(f"{line!r} is not an entry point: write it as 'name = module:function'")
    return "\n".join(
        f"[{group}]\n" + "".join(f"{line}\n" for line in sorted(groups[group]))
        for group in sorted(groups)
    )
