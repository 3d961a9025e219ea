"""Turns the project's own wheel into ours: tagged, with its requirements and SBOM, and audited."""

from __future__ import annotations

import email
import os
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from rules_torch.actions.package import __main__ as packer
from rules_torch.actions.package import description, metadata
from rules_torch.actions.package.description import PYTHON, Description
from rules_torch.errors import Error
from rules_torch.formats import elf
from rules_torch.formats.binary import Binary
from rules_torch.launcher import scratch
from rules_torch.pins.archs import Arch
from rules_torch.projects import components
from rules_torch.projects.calls import placeholders
from rules_torch.projects.calls.links import Linked
from rules_torch.projects.passes import Run

_DATA = re.compile(r"^[^/]*\.data/(platlib/|purelib/)?")


class NothingCompiledError(Error):
    """The project's wheel is pure Python."""


@dataclass(frozen=True)
class Naming:
    """Templates for the part after +, and for the requirement on torch if that is not exact.

    With `static` fields, the wheel has the project's own `version` or `dependencies`.
    """

    local_version: str
    torch_requirement: str = ""
    static: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Contents:
    """The project's wheel, unpacked. Files go by their paths in our wheel."""

    metadata: Mapping[str, Path]
    files: Mapping[str, Path]
    # Those of the files that the build has linked.
    linked: Mapping[str, tuple[Binary, Linked]]
    # All ELF files among them, whoever has made them.
    binaries: Sequence[Binary]

    @property
    def fields(self) -> email.message.Message:
        return email.message_from_string(self.metadata["METADATA"].read_text(encoding="utf-8"))


def _binary(path: Path) -> Binary | None:
    with path.open("rb") as file:
        return elf.read(file) if elf.is_elf(path) else None


def _is_given(path: Path, run: Run) -> bool:
    """Whether a binary is a copy of one in the source, in a package or in the toolchain."""
    folders = (run.machine.site_packages, run.machine.root / "cuda")
    walks = (os.walk(folder, followlinks=True) for folder in folders)
    pinned = (Path(folder, name) for walk in walks for folder, _, names in walk for name in names)
    size = path.stat().st_size
    alike = (
        e
        for files in (run.copy.originals(), pinned)
        for e in files
        if e.is_file() and e.stat().st_size == size
    )
    return any(each.read_bytes() == path.read_bytes() for each in alike)


def extract(wheel: Path, folder: Path) -> dict[str, Path]:
    """Returns the files by their names in the wheel."""
    scratch.remove(folder)
    files = {}
    with zipfile.ZipFile(wheel) as archive:
        for member in (each for each in archive.infolist() if not each.is_dir()):
            files[member.filename] = path = Path(archive.extract(member, folder))
            path.chmod(0o755 if member.external_attr >> 16 & 0o100 else 0o644)
    return files


def unpack(run: Run) -> Contents:
    declared, files, linked = {}, {}, {}
    for name, path in extract(run.package, run.machine.root / "dist" / "unpacked").items():
        top, _, rest = name.partition("/")
        if top.endswith(".dist-info"):
            declared[rest] = path
        else:
            files[_DATA.sub(lambda data: "" if data[1] else ".data/", name)] = path
    by_id = {each.build_id: each for each in run.linked if each.build_id}
    binaries = []
    for name, path in sorted(files.items()):
        if binary := _binary(path):
            binaries.append(binary)
            if (build_id := elf.build_id(path)) and build_id in by_id:
                linked[name] = (binary, by_id[build_id])
            elif not _is_given(path, run):
                raise Error(
                    f"the project's wheel has {name}, which the pinned compilers did not make. "
                    "Turn that part off with the project's own setting, by --env or -C."
                )
    if not run.compiled and not linked:
        raise NothingCompiledError(
            f"the project compiles nothing for {run.machine.variant}. If a setting of its own "
            "turns that on, pass it with --env or -C. Pure Python needs only `pip wheel`."
        )
    return Contents(declared, files, linked, binaries)


def local_version(own: str, ours: str) -> str:
    """The project's own part after +, and then ours without the words that it has already."""
    words = [word for word in own.split(".") if word]
    normal = (
        Version(f"0+{ours}").local or "" if re.fullmatch(r"\w+([.-]\w+)*", ours, re.ASCII) else ours
    )
    return (
        ".".join([*words, *(w for w in normal.split(".") if w not in words or w.isdigit())])
        if ours
        else ""
    )


def _search_path(name: str, binary: Binary, contents: Contents) -> Iterator[str]:
    """The project's own entries that hold wherever the wheel is, and the way to its libraries."""
    yield from (each for each in binary.search_path if re.match(r"\$\{?ORIGIN\b", each))
    for other in contents.files:
        if posixpath.basename(other) in binary.needed:
            folder = posixpath.relpath(
                f"/{posixpath.dirname(other)}", f"/{posixpath.dirname(name)}"
            )
            yield f"$ORIGIN/{folder}".removesuffix("/.")


def _replace_torch_requirement(path: Path) -> None:
    head, gap, body = path.read_text(encoding="utf-8").partition("\n\n")

    def is_on_torch(line: str) -> bool:
        name, _, value = line.partition(":")
        return (
            name == "Requires-Dist" and Requirement(value).name == "torch" and "extra" not in value
        )

    kept = [line for line in head.split("\n") if not is_on_torch(line)]
    path.write_text("\n".join(kept) + gap + body, encoding="utf-8")


def _root(contents: Contents) -> str:
    """The package with most of the binaries. Its `lib` gets any library that we add."""
    tops = Counter(name.partition("/")[0] for name in contents.linked if re.match(r"\w+/", name))
    beside = metadata.escaped(contents.fields["Name"]) + ".libs"
    return max(tops, key=tops.__getitem__, default=beside)


def describe(run: Run, contents: Contents, naming: Naming) -> Description:
    machine, fields, binaries = run.as_used, contents.fields, contents.binaries
    variant = machine.variant
    facts, version = machine.toolchain.facts, Version(fields["Version"])
    local = local_version(
        version.local or "", variant.fill(naming.local_version, "--local-version")
    )
    if naming.torch_requirement and "dependencies" not in naming.static:
        _replace_torch_requirement(contents.metadata["METADATA"])
    inside = set(map(posixpath.basename, contents.files))
    needed = sorted({name for binary in binaries for name in binary.needed} - inside)
    inputs = [path for _, link in contents.linked.values() for path in link.inputs]
    codes = sorted({code for binary in binaries for code in binary.gpu_codes})
    archs = sorted(Arch.named(code) for code in codes if not code.startswith("lto"))
    tags = parse_wheel_filename(run.package.name)[3]
    plain = {name: path for name, path in contents.files.items() if name not in contents.linked}
    bundles = [*facts["tool_bundles"], variant.interpreter.name, *["llvmlite"] * bool(run.codes)]
    pins = {pin["purl"]: pin for bundle in bundles for pin in facts["downloads"][bundle]}
    data: dict[str, Any] = {
        "label": fields["Name"],
        "format": "wheel",
        "root": _root(contents),
        "python_tags": "-".join(
            ".".join(sorted({getattr(t, part) for t in tags})) for part in ("interpreter", "abi")
        ),
        "metadata": {
            "distribution": fields["Name"],
            "public_version": version.public,
            "local_version": (version.local or "") if "version" in naming.static else local,
            "declared": {str(path): name for name, path in contents.metadata.items()},
            "torch_requirement": variant.fill(naming.torch_requirement, "--torch-requirement"),
        },
        "variant": facts["packing"]["variant"]
        | {
            "arch_codes": list(map(str, archs)),
            "archs": list(dict.fromkeys(arch.version for arch in archs)),
            "cxx11_abi": variant.torch.bundle.facts["cxx11_abi"],
            "python": variant.python,
        },
        "platform": facts["packing"]["platform"]
        | {"site_packages": str(machine.site_packages.relative_to(machine.root / "env"))},
        "tools": {name: machine.root / path for name, path in facts["packing"]["tools"].items()},
        "files": [
            {
                "label": "the project's wheel",
                "section": PYTHON,
                "executable": executable,
                "sources": {
                    str(p): n
                    for n, p in plain.items()
                    if bool(p.stat().st_mode & 0o100) == executable
                },
            }
            for executable in (False, True)
        ],
        "linked": [
            {
                "label": name,
                "section": PYTHON,
                "source": contents.files[name],
                "path": name,
                "search_path": list(_search_path(name, binary, contents)),
            }
            for name, (binary, _) in contents.linked.items()
        ],
        "components": components.of(machine, needed, inputs),
        "toolchain": [pins[purl] for purl in sorted(pins)],
        "gpu_codes": codes,
        "interpreter": machine.python.resolve(),
    }
    described = description.parse(data)
    metadata.check(described)
    return described


def file_name(described: Description) -> str:
    stem = metadata.folder(described.metadata).removesuffix(".dist-info")
    return f"{stem}-{described.wheel_tag}.whl"


def write(run: Run, contents: Contents, described: Description) -> Path:
    """Returns our wheel, which lies in the build's folder."""
    if stale := [name for name, path in contents.files.items() if placeholders.keys_in([path])]:
        raise Error(
            f"{stale[0]} is left from an earlier run: the project builds outside its folder."
        )
    wheel = run.machine.root / "dist" / "ours" / file_name(described)
    wheel.parent.mkdir()
    packer.build(described, wheel)
    return wheel
