"""Writes a `.conda` package: two zstd-compressed tar files in an uncompressed zip."""

from __future__ import annotations

import json
import posixpath
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import zstandard

from rules_torch.actions.package import entries, metadata, stage, zipwriter
from rules_torch.actions.package.description import Description
from rules_torch.actions.package.entries import Entry

# The installer replaces this with the environment's path.
_PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"
_SCRIPT = """\
#!{prefix}/bin/python
import sys

import {module}

if __name__ == "__main__":
    sys.exit({module}.{function}())
"""
_BATCH_FILE = (
    '@"%~dp0..\\python.exe" -c "import sys, {module}; sys.exit({module}.{function}())" %*\r\n'
)
_LEVEL = 6
# Each worker holds about 25 MB.
_MOST_WORKERS = 24
_TIME = (1980, 1, 1, 0, 0, 0)
_MTIME = 315532800


def write(description: Description, tree: list[Entry], output: BinaryIO) -> None:
    site_packages = description.platform.site_packages
    installer = Entry(f"{metadata.folder(description.metadata)}/INSTALLER", b"conda\n")
    python = entries.merge([*tree, *metadata.files(description), installer])
    scripts = list(_scripts(description))
    files = [*(replace(e, path=f"{site_packages}/{e.path}") for e in python), *scripts]
    rows = [(entry.path, entry.sha256(), entry.size()) for entry in files]
    record = metadata.record(
        description.metadata,
        ((posixpath.relpath(f"/{row[0]}", f"/{site_packages}"), row[1], row[2]) for row in rows),
    )
    files.append(replace(record, path=f"{site_packages}/{record.path}"))
    rows.append((files[-1].path, record.sha256(), record.size()))

    stem = "-".join(
        (description.conda_name, description.metadata.public_version, description.conda_build)
    )
    with zipfile.ZipFile(output, "w") as package:
        package.writestr(_zip_info("metadata.json"), '{"conda_pkg_format_version": 2}')
        _write_tar(package, f"pkg-{stem}.tar.zst", files)
        info = _info(description, sorted(rows), {script.path for script in scripts})
        _write_tar(package, f"info-{stem}.tar.zst", list(info))


def depends(description: Description) -> list[str]:
    python = description.variant.python
    return sorted(
        {
            f"python {python.removesuffix('t')}.*",
            f"python_abi {python.removesuffix('t')}.* *_cp{python.replace('.', '')}",
            *description.platform.conda_depends,
            *description.metadata.conda_depends,
            *(component.conda for component in description.delivered("required")),
        }
    )


def _scripts(description: Description) -> Iterator[Entry]:
    is_windows = description.platform.conda_subdir.startswith("win-")
    template, suffix = (_BATCH_FILE, ".bat") if is_windows else (_SCRIPT, "")
    for name, target in description.metadata.console_scripts.items():
        module, _, function = target.partition(":")
        text = template.format(prefix=_PLACEHOLDER, module=module, function=function)
        path = f"{description.platform.scripts}/{name}{suffix}"
        yield Entry(path, text.encode(), executable=True)


def _info(
    description: Description, rows: list[tuple[str, str, int]], scripts: set[str]
) -> Iterator[Entry]:
    about = description.metadata
    rewritten = {"file_mode": "text", "prefix_placeholder": _PLACEHOLDER}
    documents: dict[str, Any] = {
        "index": {
            "name": description.conda_name,
            "version": about.public_version,
            "build": description.conda_build,
            "build_number": description.conda_build_number,
            "depends": depends(description),
            "license": about.license,
            "subdir": description.platform.conda_subdir,
        },
        "about": {"home": about.homepage, "license": about.license, "summary": about.summary},
        "paths": {
            "paths_version": 1,
            "paths": [
                {"_path": path, "path_type": "hardlink", "sha256": sha256, "size_in_bytes": size}
                | (rewritten if path in scripts else {})
                for path, sha256, size in rows
            ],
        },
    }
    for name, document in documents.items():
        yield Entry(f"info/{name}.json", json.dumps(document, indent=1, sort_keys=True).encode())
    yield Entry("info/files", "".join(f"{row[0]}\n" for row in rows).encode())
    yield from (replace(e, path=f"info/licenses/{e.path}") for e in stage.licenses(description))


def _zip_info(name: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, _TIME)
    info.external_attr = (stat.S_IFREG | 0o644) << 16
    return info


def _write_tar(package: zipfile.ZipFile, name: str, files: list[Entry]) -> None:
    # With one worker or more, zstd cuts the input at the same places and gives the same bytes.
    workers = min(zipwriter.cores(), _MOST_WORKERS)
    compressor = zstandard.ZstdCompressor(level=_LEVEL, threads=workers, write_checksum=True)
    large = sum(entry.size() + 2048 for entry in files) > 0.9 * zipfile.ZIP64_LIMIT
    with (
        package.open(_zip_info(name), "w", force_zip64=large) as member,
        compressor.stream_writer(member, closefd=False) as compressed,
        tarfile.open(fileobj=compressed, mode="w|", bufsize=1 << 16) as tar,
    ):
        for entry in entries.merge(files):
            info = tarfile.TarInfo(entry.path)
            info.size, info.mode, info.mtime = entry.size(), entry.mode, _MTIME
            with entry.open() as stream:
                tar.addfile(info, stream)
