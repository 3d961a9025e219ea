"""Imports and loads point one way, as docs/design.md draws them."""

import ast
import re

from support import ROOT

PYTHON = [
    "dev",
    "backend",
    "cli",
    "commands",
    "projects",
    "sources",
    "launcher",
    "pins",
    "actions",
    "audit",
    "formats",
    "errors",
]
STARLARK = ["third_party", "bazel/[a-z_]+.bzl", "bazel/private", "toolchains", "bazel/flags"]
STARLARK += ["bazel/platforms", "bazel/base"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def python_layer(module):
    name = module.removeprefix("rules_torch.").partition(".")[0]
    return PYTHON.index(name) if name in PYTHON else len(PYTHON)


def test_python_imports_only_from_layers_below():
    upward = [
        (module, name)
        for path in ROOT.glob("tools/*/**/*.py")
        for module in [".".join(path.relative_to(ROOT / "tools").parts)]
        for name in imports(path)
        if name.startswith(("rules_torch.", "dev.")) and python_layer(name) < python_layer(module)
    ]
    assert upward == []


def starlark_layer(path):
    return next(n for n, start in enumerate(STARLARK) if re.match(start, path.replace(":", "/")))


def test_starlark_loads_only_from_layers_below():
    files = [p for top in ("bazel", "toolchains") for p in (ROOT / top).rglob("*.bzl")]
    files += ROOT.glob("bazel/**/BUILD.bazel")
    upward = [
        (name, label)
        for path in files
        for name in [str(path.relative_to(ROOT))]
        for label in re.findall(r'(?m)^load\("//([^"]+)"', path.read_text())
        if starlark_layer(label) < starlark_layer(name)
    ]
    assert upward == []


def test_private_rules_cannot_be_loaded_from_elsewhere():
    files = ROOT.glob("bazel/private/**/*.bzl")
    # Generated files load these: a WORKSPACE's setup.bzl, and the BUILD file of `wheel`.
    public = {f"{p.parent.name}/{p.name}" for p in files if "\nvisibility([" not in p.read_text()}
    assert public == {"calls/defs.bzl", "repos/pinned_repository.bzl"}
