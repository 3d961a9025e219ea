"""A project's pyproject.toml: its build system, and its `[tool.rules-torch]` table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.manifest.document import Document, Node

_BACKENDS = ("rules_torch.backend", "setuptools.build_meta")
# Defaults for the options of `rules-torch wheel`.
OPTIONS = ("archs", "cuda", "local-version", "python", "torch", "torch-requirement")
_LISTS = ("cxx-flags", "defines", "include-dirs", "libraries", "link-flags", "nvcc-flags")
_HEADERS = (".cuh", ".h", ".hh", ".hpp", ".inc", ".inl")


@dataclass(frozen=True)
class Table:
    build_requires: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    modules: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def extensions(self, root: Path, has_cuda: bool) -> dict[str, dict[str, Any]]:
        """The arguments of `setuptools.Extension` for each module."""
        lists = {name: list(self.lists.get(name, ())) for name in _LISTS}
        macros = [text.partition("=") for text in lists["defines"] + ["WITH_CUDA"] * has_cuda]
        found = {}
        for name, patterns in self.modules.items():
            files = [file for pattern in patterns for file in _matches(root, pattern)]
            folders = {file.parent for file in files} | {root / d for d in lists["include-dirs"]}
            headers = {h for each in folders for h in each.rglob("*") if h.suffix in _HEADERS}
            compiled = [f for f in files if f not in headers and (has_cuda or f.suffix != ".cu")]
            found[name] = {
                "sources": [str(file.relative_to(root)) for file in dict.fromkeys(compiled)],
                "depends": sorted(str(file.relative_to(root)) for file in {*headers, *files}),
                "define_macros": [(macro, v if equals else None) for macro, equals, v in macros],
                "extra_compile_args": {"cxx": lists["cxx-flags"], "nvcc": lists["nvcc-flags"]},
                "extra_link_args": lists["link-flags"],
                "include_dirs": lists["include-dirs"],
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


def read(root: Path) -> Table:
    path = root / "pyproject.toml"
    if not path.is_file():
        return Table()
    top = Document.read(path).root
    system = _table(top, "build-system")
    backend, requires = _table(system, "build-backend"), _table(system, "requires")
    has_script = (root / "setup.py").is_file()
    is_own = has_script and _table(system, "backend-path")
    if backend and not backend.text().startswith(_BACKENDS) and not is_own:
        raise backend.error(
            f"the project is built by {backend.text()}, and only setuptools can be followed. "
            "List its sources in [tool.rules-torch], or write a torch_extension for it."
        )
    ours = _table(_table(top, "tool"), "rules-torch")
    keys = ours.children(("modules", *OPTIONS, *_LISTS)) if ours else {}
    described = [node for name, node in keys.items() if name not in OPTIONS]
    if has_script and described:
        raise described[0].error("setup.py says what is compiled. Remove this key, or that file.")
    modules = dict(_modules(keys["modules"])) if "modules" in keys else {}
    if not has_script and not modules:
        raise Error(f"{path} has no [tool.rules-torch.modules], and there is no setup.py. Add one.")
    return Table(
        requires.texts() if requires else (),
        {name: _option(keys[name]) for name in OPTIONS if name in keys},
        modules,
        {name: keys[name].texts() for name in _LISTS if name in keys},
    )


def _modules(node: Node) -> list[tuple[str, tuple[str, ...]]]:
    # A module's name keeps its letter case, with or without quotes around its dots.
    depth = len(node.keys)
    return [(".".join(leaf.keys[depth:]), leaf.texts()) for _, leaf in node.leaves()]
