"""The workspace that builds a project: its sources, its wheel's other files, and a BUILD file."""

from __future__ import annotations

import email
import json
import os
import re
import shlex
import string
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from rules_torch.errors import Error
from rules_torch.launcher import workspace
from rules_torch.pins.fetch import files as trees
from rules_torch.pins.fetch.source import BAZEL_FILES
from rules_torch.pins.variants import Variant
from rules_torch.projects.modules import PACKAGES, SOURCES, Translator
from rules_torch.projects.reader import PLACEHOLDER, Project

_TEMPLATE = Path(__file__).with_name("BUILD.tpl")
# A macro may name any of these in an #include.
_HEADERS = (".cuh", ".def", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc")
_LABEL = re.compile(r"[\w .+@=,~/-]+", re.ASCII)


@dataclass(frozen=True)
class Options:
    local_version: str
    torch_requirement: str
    cxx_flags: Sequence[str]
    nvcc_flags: Sequence[str]
    archs: Sequence[str]  # From TORCH_CUDA_ARCH_LIST, for a project with no list of its own.


@dataclass(frozen=True)
class Workspace:
    name: str
    files: Mapping[str, Path | bytes]
    # The flags of `bazel build //:wheel`.
    flags: Sequence[str]
    # What the wheel must hold, apart from its metadata and modules.
    payload: Sequence[str]
    compiles: tuple[int, int]  # C++ files, and CUDA files.
    notes: Sequence[str]


class _Code(str):
    """Starlark that is written as it is."""


def _render(value: Any, depth: int = 1) -> str:
    indent = "    " * depth
    if isinstance(value, _Code):
        return value
    if isinstance(value, Mapping):
        lines = [f"{_render(key)}: {_render(item, depth + 1)}" for key, item in value.items()]
    elif isinstance(value, list) and len(value) > 1:
        lines = [_render(item) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    first, last = "{}" if isinstance(value, Mapping) else "[]"
    return first + "\n" + "".join(f"{indent}    {line},\n" for line in lines) + indent + last


def _arguments(values: Mapping[str, Any], depth: int) -> str:
    given = {name: value for name, value in values.items() if value or name == "cuda_macro"}
    return "".join(f"{'    ' * depth}{n} = {_render(v, depth)},\n" for n, v in given.items())


def _fits_a_label(path: str) -> bool:
    return bool(_LABEL.fullmatch(path)) and path.rpartition("/")[2] not in BAZEL_FILES


def _headers(root: Path) -> dict[str, Path | bytes]:
    found = {f"{SOURCES}/{n}": Path(e) for n, e in trees.walk(root) if n.endswith(_HEADERS)}
    return {name: path for name, path in found.items() if path.is_file() and _fits_a_label(name)}


def _wheel_files(wheel: Path) -> tuple[dict[str, bytes], dict[str, bytes], dict[str, str]]:
    """Returns the metadata, the payload, and the path of each module."""
    metadata, payload, modules = {}, {}, {}
    with zipfile.ZipFile(wheel) as archive:
        for name in sorted(archive.namelist()):
            content, (top, _, rest) = archive.read(name), name.partition("/")
            if top.endswith(".dist-info"):
                metadata[rest] = content
            elif content.startswith(PLACEHOLDER.encode()):
                modules[content.decode().removeprefix(PLACEHOLDER)] = name
            elif not name.endswith("/"):
                payload[f".data/{rest}" if top.endswith(".data") else name] = content
    return metadata, payload, modules


def _limited_api(wheel: Path, variant: Variant) -> str:
    tag = min(parse_wheel_filename(wheel.name)[3], key=str)
    if tag.abi != "abi3":
        return ""
    offered = [python for python in variant.known.pythons if not python.endswith("t")]
    return next(python for python in offered if int(python[2:]) >= int(tag.interpreter[3:]))


def _archs(variant: Variant, codes: Sequence[str], listed: Sequence[str]) -> list[str]:
    chosen = [str(arch) for arch in variant.archs] or dict.fromkeys(codes) or listed
    return [f"--cuda_archs={';'.join(chosen)}"] if chosen and variant.toolkit else []


def describe(project: Project, variant: Variant, options: Options) -> Workspace:
    metadata, payload, paths = _wheel_files(project.package)
    if not project.extensions:
        raise Error(
            f"setup.py declares no extension for {variant}. If a variable of the project's turns "
            "them on, pass it with --env. A project that has none needs only `pip wheel`."
        )
    translator = Translator(project, variant, options.cxx_flags, options.nvcc_flags)
    limited_api = _limited_api(project.package, variant)
    for extension in project.extensions:
        if not (path := paths.get(extension["name"])):
            raise Error(f"setup.py removes or replaces {extension['name']} after building it.")
        stem, _, ending = os.path.basename(path).partition(".")
        arguments = translator.add(extension, ".".join([*path.split("/")[:-1], stem]))
        if not ending.startswith("abi3" if limited_api else "cpython-"):
            arguments["path"] = path
        if extension["py_limited_api"] and not limited_api:
            arguments["defines"].append("Py_LIMITED_API=0x030a0000")
    result = translator.result
    if odd := [name for name in result.files if not _fits_a_label(name)]:
        raise Error(f"Bazel cannot name the file {odd[0].partition('/')[2]!r}. Rename it.")
    renamed = {f"renamed/{i}": n for i, n in enumerate(n for n in payload if not _fits_a_label(n))}
    files = _headers(project.root) | result.files
    files |= {f"python/{name}": data for name, data in payload.items() if _fits_a_label(name)}
    files |= {place: payload[name] for place, name in renamed.items()}
    files |= {f"metadata/{n}": data for n, data in metadata.items() if n not in ("RECORD", "WHEEL")}
    fields = email.message_from_bytes(metadata["METADATA"])
    version, _, own_local = fields["Version"].partition("+")
    local = ".".join(filter(None, [own_local, options.local_version])) * bool(options.local_version)
    flags = [
        f"--torch={variant.torch.name}",
        f"--config={variant.cuda}",
        f"--local_version={local}",
    ]
    flags += _archs(variant, result.codes, options.archs)
    modules = {
        name: _Code(f"extension_module(\n{_arguments(each, 3)}        )")
        for name, each in result.modules.items()
    }
    target = {
        "name": "wheel",
        "hdrs": _Code(f'glob(["{PACKAGES}/**", "{SOURCES}/**"], allow_empty = True)'),
        "cuda_macro": "",
        "data_files": renamed,
        "distribution": fields["Name"],
        "limited_api": limited_api,
        # A file of CUTLASS kernels has taken 5,600 MB.
        "memory_mb": 6000 if result.uses_cutlass else 3000,
        "metadata": _Code('glob(["metadata/**"])'),
        "modules": modules,
        "python_root": "python",
        "python_srcs": _Code('glob(["python/**"], allow_empty = True)'),
        "torch_requirement": options.torch_requirement,
        "version": version,
    }
    command = shlex.join(["rules-torch", "bazel", "build", "//:wheel", *flags])
    text = string.Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        arguments=_arguments(target, 1), command=" ".join(command.splitlines())
    )
    files |= {name: each.encode() for name, each in workspace.FILES.items()}
    files["BUILD.bazel"] = text.encode()
    srcs = [name for each in result.modules.values() for name in each["srcs"]]
    kernels = sum(name.endswith(".cu") for name in srcs)
    compiles = (sum(not name.endswith((".a", ".o")) for name in srcs) - kernels, kernels)
    notes = list(dict.fromkeys(result.notes))
    return Workspace(fields["Name"], files, flags, list(payload), compiles, notes)


def write(files: Mapping[str, Path | bytes], folder: Path) -> None:
    """Make a folder hold these files and no other. One that is right already keeps its time."""
    folder.mkdir(parents=True, exist_ok=True)
    trees.prune(folder, files.__contains__)
    for name, source in files.items():
        content, path = source if isinstance(source, bytes) else source.read_bytes(), folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
