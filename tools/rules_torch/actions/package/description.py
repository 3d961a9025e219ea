"""The description of a package, as the rules in bazel/private/package write it in JSON."""

from __future__ import annotations

import dataclasses
import json
import types
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Where a part's paths start: in the package's root folder, or in site-packages.
NATIVE, PYTHON = "native", "python"


@dataclass(frozen=True)
class Files:
    label: str
    section: str
    sources: dict[str, str]  # A file or a directory, and its path inside its Bazel package.
    strip_prefix: str = ""
    prefix: str = ""
    flatten: bool = False
    renames: dict[str, str] = field(default_factory=dict)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    executable: bool = False


@dataclass(frozen=True)
class Template:
    label: str
    section: str
    source: Path
    path: str
    values: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CMakePackage:
    label: str
    package: str
    target: str
    include_dirs: tuple[str, ...] = ("include",)
    defines: tuple[str, ...] = ()
    cxx_standard: int = 17
    archs_variable: str = ""
    epilogue: Path | None = None


@dataclass(frozen=True)
class Linked:
    """A shared library, an extension module or a program that was linked for this package."""

    label: str
    section: str
    source: Path
    path: str
    search_path: tuple[str, ...] = ()  # Its own entries, which come first.


@dataclass(frozen=True)
class StaticLibraries:
    """What stands for the shared libraries in a static archive."""

    whole: dict[str, tuple[Path, ...]] = field(default_factory=dict)  # Objects, by library name.
    on_demand: tuple[Path, ...] = ()  # Objects that are linked only if something uses them.
    prebuilt: tuple[Path, ...] = ()
    prebuilt_whole: tuple[Path, ...] = ()
    shared: tuple[str, ...] = ()  # The names of the shared libraries that the objects need.
    link_flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pin:
    """One locked download."""

    name: str
    version: str
    sha256: str
    purl: str


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    license: str = ""
    license_files: dict[str, str] = field(default_factory=dict)  # Each with its name in a package.
    pins: tuple[Pin, ...] = ()
    linkage: str = "static"
    libraries: tuple[Path, ...] = ()
    requirement: str = ""
    markers: str = ""
    wheel_dir: str = ""
    conda: str = ""
    static_symbols: tuple[str, ...] = ()


@dataclass(frozen=True)
class Metadata:
    distribution: str
    public_version: str
    local_version: str
    commit: str = ""
    summary: str = ""
    description: Path | None = None
    license: str = ""
    license_files: dict[str, str] = field(default_factory=dict)
    homepage: str = ""
    author: str = ""
    classifiers: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    requires_python: str = ""
    requires: tuple[str, ...] = ()
    extras: dict[str, tuple[str, ...]] = field(default_factory=dict)
    conda_depends: tuple[str, ...] = ()
    console_scripts: dict[str, str] = field(default_factory=dict)
    entry_points: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # pyproject.toml or METADATA, and the files beside it, each with its path from there.
    declared: dict[str, str] = field(default_factory=dict)
    declared_version: str = ""  # The target's own, whatever --package_version says.
    limited_api: str = ""
    stable_abi: str = ""
    torch_requirement: str = ""
    is_complete: bool = False  # The components add no requirement.

    @property
    def version(self) -> str:
        return f"{self.public_version}+{self.local_version}".removesuffix("+")


@dataclass(frozen=True)
class Variant:
    cuda: str
    cuda_version: str | None
    archs: tuple[str, ...]
    arch_codes: tuple[str, ...]
    python: str
    platform: str
    cxx11_abi: bool
    distributed: bool
    debug: bool
    linkage: dict[str, str]


@dataclass(frozen=True)
class Platform:
    """A row of bazel/private/package/platforms.bzl, filled in for the variant."""

    tag: str
    conda_subdir: str
    conda_depends: tuple[str, ...]
    site_packages: str
    scripts: str
    library_dir: str


@dataclass(frozen=True)
class Description:
    label: str
    format: str  # "wheel", "archive" or "conda"
    root: str
    metadata: Metadata
    variant: Variant
    platform: Platform
    tools: dict[str, str]
    files: tuple[Files, ...] = ()
    templates: tuple[Template, ...] = ()
    cmake: tuple[CMakePackage, ...] = ()
    linked: tuple[Linked, ...] = ()
    components: tuple[Component, ...] = ()
    toolchain: tuple[Pin, ...] = ()
    gpu_codes: tuple[str, ...] = ()
    interpreter: Path | None = None  # For the symbols that it exports.
    max_size_mb: int = 0
    waive: dict[str, str] = field(default_factory=dict)
    # Wheels only, such as `py3-none`, in place of the tags that follow from the variant.
    python_tags: str = ""
    # Archives only.
    top: str = ""
    with_deps: bool = True
    static: StaticLibraries | None = None
    # conda packages only.
    conda_name: str = ""
    conda_build: str = ""
    conda_build_number: int = 0

    @property
    def wheel_tag(self) -> str:
        if self.python_tags:
            return f"{self.python_tags}-{self.platform.tag}"
        abi = "cp" + (self.metadata.limited_api or self.variant.python).replace(".", "")
        python = abi.removesuffix("t")
        return f"{python}-{'abi3' if self.metadata.limited_api else abi}-{self.platform.tag}"

    def delivery(self, component: Component) -> str:
        """How a component reaches the user: "linked" in, "copied", "required" or "omitted"."""
        if component.linkage == "static" or not component.libraries:
            return "linked"
        if component.linkage == "bundled":
            # A library that is bundled only because no wheel offers it is shared under conda.
            shared = self.format == "conda" and component.conda and not component.requirement
            return "required" if shared else "copied"
        if self.format == "archive":
            return "copied" if self.with_deps else "omitted"
        return "required"

    def delivered(self, *ways: str) -> list[Component]:
        return [component for component in self.components if self.delivery(component) in ways]


def load(path: Path) -> Description:
    return parse(json.loads(path.read_text(encoding="utf-8")))


def parse(data: dict[str, Any]) -> Description:
    description: Description = _convert(Description, data)
    return description


def _convert(kind: Any, value: Any) -> Any:
    """Give parsed JSON the type that a field declares."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin is types.UnionType:
        return _convert(arguments[0], value)
    if origin is tuple:
        return tuple(_convert(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        return kind(**{key: _convert(hints[key], item) for key, item in value.items()})
    return kind(value)
