"""Metadata that a project has written down elsewhere: in pyproject.toml, or a .dist-info folder."""

from __future__ import annotations

import email
import email.policy
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from rules_torch.actions.package.description import Metadata
from rules_torch.errors import Error


@dataclass(frozen=True)
class Declared:
    fields: dict[str, list[str]] = field(default_factory=dict)
    body: str = ""
    entry_points: dict[str, list[str]] = field(default_factory=dict)
    # More files for the .dist-info folder, by their path in it.
    files: dict[str, Path] = field(default_factory=dict)


def _parse(text: str) -> tuple[dict[str, list[str]], str]:
    message = email.message_from_string(text, policy=email.policy.compat32)
    return {key: message.get_all(key, []) for key in message}, str(message.get_payload())


def _from_pyproject(path: Path, metadata: Metadata) -> Declared:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        project = StandardMetadata.from_pyproject(data, path.parent)
    except (ValueError, ConfigurationError) as error:
        raise Error(f"{path}: {error}. List each file that it names in `metadata`") from None
    if unknown := sorted(set(project.dynamic) - {"version"}):
        raise Error(f"{path} leaves {unknown[0]} dynamic. Write its value there")
    if project.version and project.version != Version(metadata.declared_version):
        raise Error(
            f"{path} has version {project.version}, and `version` is {metadata.declared_version}. "
            "Make them equal, or make the former dynamic"
        )
    project.version = Version(metadata.public_version)
    groups = {"console_scripts": project.scripts, "gui_scripts": project.gui_scripts}
    entry_points = {
        group: [f"{name} = {target}" for name, target in entries.items()]
        for group, entries in (groups | project.entrypoints).items()
        if entries
    }
    licenses = {f"licenses/{name}": path.parent / name for name in project.license_files or ()}
    fields, body = _parse(str(project.as_rfc822()))
    del fields["Metadata-Version"]  # That is the writer's to choose.
    return Declared(fields, body, entry_points, licenses)


def read(metadata: Metadata) -> Declared:
    files = {name: Path(source) for source, name in metadata.declared.items()}
    if "pyproject.toml" in files:
        declared = _from_pyproject(files["pyproject.toml"], metadata)
    elif "METADATA" in files:
        rest = {n: path for n, path in files.items() if n not in ("METADATA", "RECORD", "WHEEL")}
        declared = Declared(*_parse(files["METADATA"].read_text(encoding="utf-8")), files=rest)
    else:
        return Declared()
    (name,) = declared.fields["Name"]
    if canonicalize_name(name) != canonicalize_name(metadata.distribution):
        raise Error(f"`metadata` is of the project {name}. Set `distribution` to that")
    return declared
