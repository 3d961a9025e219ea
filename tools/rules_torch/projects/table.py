"""A project's pyproject.toml: its build system, and its `[tool.rules-torch]` table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.manifest.document import Document, Node

SETUPTOOLS = "setuptools.build_meta:__legacy__"
# That one also lets setup.py import its neighbours.
_AS_SETUPTOOLS = ("rules_torch.backend", "setuptools.build_meta", SETUPTOOLS)
# Defaults for the options of `rules-torch wheel`.
OPTIONS = ("archs", "cuda", "local-version", "python", "torch", "torch-requirement")
_LISTS = ("cxx-flags", "defines", "include-dirs", "libraries", "link-flags", "nvcc-flags")
HEADERS = (".cuh", ".def", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc")


@dataclass(frozen=True)
class Table:
    backend: str = SETUPTOOLS
    backend_path: tuple[str, ...] = ()
    build_requires: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    modules: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Those of `version` and `dependencies` that the packaging standards let no backend change.
    static: frozenset[str] = frozenset()

    def extensions(self, root: Path, has_cuda: bool) -> dict[str, dict[str, Any]]:
        """The arguments of `setuptools.Extension` for each module."""
        lists = {name: list(self.lists.get(name, ())) for name in _LISTS}
        for name in ("cxx-flags", "defines", "nvcc-flags"):
            # torch writes these into a Ninja file as they are.
            lists[name] = [text.replace("$", "$$") for text in lists[name]]
        macros = [text.partition("=") for text in lists["defines"] + ["WITH_CUDA"] * has_cuda]
        # An sdist gets these, and a source may include any.
        headers = {path for path in root.rglob("*") if path.suffix in HEADERS and path.is_file()}
        found = {}
        for name, patterns in self.modules.items():
            files = [file for pattern in patterns for file in _matches(root, pattern)]
            compiled = [f for f in files if f not in headers and (has_cuda or f.suffix != ".cu")]
            found[name] = {
                "sources": [str(file.relative_to(root)) for file in dict.fromkeys(compiled)],
                "depends": sorted(str(file.relative_to(root)) for file in {*headers, *files}),
                "define_macros": [(macro, v if equals else None) for macro, equals, v in macros],
                "extra_compile_args": {"cxx": lists["cxx-flags"], "nvcc": lists["nvcc-flags"]},
                "extra_link_args": lists["link-flags"],
                "include_dirs": [str(root / folder) for folder in lists["include-dirs"]],
                "libraries": lists["libraries"],
            }
        return found


def _matches(root: Path, pattern: str) -> list[Path]:
    inside = not pattern.startswith("/") and ".." not in pattern.split("/")
    if inside and (found := sorted(filter(Path.is_file, root.glob(pattern)))):
        return found
    raise Error(f"[tool.rules-torch] names {pattern!r}, which matches no file of the project.")


def _option(node: Node) -> str:
    if node.value == "":
        return ""
    return ",".join(node.texts()) if isinstance(node.value, list) else node.text()


def _table(node: Node | None, name: str) -> Node | None:
    """Other tools' tables are none of our business, however they are spelled."""
    if node and isinstance(node.value, Mapping):
        for key in (name, name.replace("-", "_")):
            if key in node.value:
                return Node(node.document, (*node.keys, key), node.value[key])
    return None


def read(root: Path, may_be_pure: bool = False) -> Table:
    path = root / "pyproject.toml"
    # Every wheel of an sdist has that sdist's version.
    static = {"version"} if (root / "PKG-INFO").is_file() else set()
    if not path.is_file():
        return Table(static=frozenset(static))
    top = Document.read(path).root
    if project := _table(top, "project"):
        dynamic = _table(project, "dynamic")
        static |= {"dependencies", "version"}.difference(dynamic.texts() if dynamic else ())
    system = _table(top, "build-system")
    backend, requires = _table(system, "build-backend"), _table(system, "requires")
    has_script = (root / "setup.py").is_file()
    name = backend.text() if backend and backend.text() not in _AS_SETUPTOOLS else SETUPTOOLS
    folders = _table(system, "backend-path")
    ours = _table(_table(top, "tool"), "rules-torch")
    keys = ours.children(("modules", *OPTIONS, *_LISTS)) if ours else {}
    described = [node for key, node in keys.items() if key not in OPTIONS]
    if described and (has_script or name != SETUPTOOLS):
        other = "setup.py" if has_script else name
        raise described[0].error(f"{other} says what is compiled. Remove this key, or that.")
    modules = dict(_modules(keys["modules"])) if "modules" in keys else {}
    has_others = name != SETUPTOOLS or _table(
        _table(_table(top, "tool"), "setuptools"), "ext-modules"
    )
    if not (has_script or modules or has_others or may_be_pure):
        raise Error(f"{path} has no [tool.rules-torch.modules], and there is no setup.py. Add one.")
    return Table(
        name,
        folders.texts() if folders else (),
        requires.texts() if requires else (),
        {key: _option(keys[key]) for key in OPTIONS if key in keys},
        modules,
        {key: keys[key].texts() for key in _LISTS if key in keys},
        frozenset(static),
    )


def _modules(node: Node) -> list[tuple[str, tuple[str, ...]]]:
    # A module's name keeps its letter case, with or without quotes around its dots.
    depth = len(node.keys)
    return [(".".join(leaf.keys[depth:]), leaf.texts()) for _, leaf in node.leaves()]
