"""Packs an audited wheel again, as a build backend must hand it to pip or uv."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rules_torch.actions.package import metadata
from rules_torch.actions.package import wheel as wheels
from rules_torch.actions.package.description import Description
from rules_torch.actions.package.entries import Entry
from rules_torch.errors import Error
from rules_torch.projects.finish import Contents, extract
from rules_torch.projects.guest import torch_check


def unpack(wheel: Path) -> dict[str, Path]:
    """Its files, without the metadata."""
    files = extract(wheel, wheel.with_name("files"))
    return {name: path for name, path in files.items() if ".dist-info/" not in name}


def _check_declared(described: Description, contents: Contents) -> None:
    """The project must itself require all that we would add, but for the exact torch."""
    own = list(map(Requirement, contents.fields.get_all("Requires-Dist", [])))
    names = {"torch", *(canonicalize_name(each.name) for each in own)}
    wanted = (Requirement(each.requirement) for each in described.delivered("required"))
    lacking = [each for each in wanted if canonicalize_name(each.name) not in names]
    if (text := described.metadata.torch_requirement) and Requirement(text) not in own:
        lacking.append(Requirement(text))
    if lacking:
        raise Error(
            f"the wheel needs {lacking[0]}, and a build backend may not add to `dependencies` in "
            "pyproject.toml. Add it there, or build with `rules-torch wheel`."
        )


def _torch_check(described: Description, contents: Contents) -> list[Entry]:
    """Two files that stop the package's import beside another torch."""
    name = described.metadata.distribution
    module = "_torch_check_" + metadata.escaped(name)
    torch = next((c.version for c in described.components if c.name.startswith("torch-")), None)
    if not torch:
        return []
    tops = sorted({path.split("/")[0].split(".")[0] for path in contents.linked})
    call = f"install({name!r}, {tops!r}, {torch!r}, {metadata.other_builds(described)!r})"
    return [
        Entry(f"{module}.py", Path(torch_check.__file__).read_bytes() + f"\n\n{call}\n".encode()),
        Entry(f"{module}.pth", f"import {module}\n".encode()),
    ]


def repack(
    wheel: Path,
    described: Description,
    files: Mapping[str, Path],
    contents: Contents,
    keeps_requirements: bool,
) -> None:
    """If it `keeps_requirements`, it checks at import what it cannot ask of the installer."""
    entries = [
        Entry(name, path, executable=bool(path.stat().st_mode & 0o100))
        for name, path in files.items()
    ]
    if keeps_requirements:
        _check_declared(described, contents)
        entries += [] if described.metadata.torch_requirement else _torch_check(described, contents)
        described = replace(described, metadata=replace(described.metadata, is_complete=True))
    with wheel.open("wb") as file:
        wheels.write(described, entries, file)
