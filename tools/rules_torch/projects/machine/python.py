"""The build's Python: an environment of links into the store, with our guest code in it."""

from __future__ import annotations

import dataclasses
import importlib.metadata
import json
import runpy
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from installer.scripts import Script

from rules_torch.pins import fetch
from rules_torch.pins.fetch import store
from rules_torch.pins.variants import Variant
from rules_torch.projects import guest
from rules_torch.projects.calls.results import digest
from rules_torch.projects.guest import settings
from rules_torch.projects.machine.folder import link, link_library

GUEST = "rules_torch_guest"

# What a build reads of torch, besides the headers and libraries that the rules use.
_SMALL_TORCH = (
    "torch-*.dist-info/METADATA",
    "torch/_appdirs.py",
    "torch/_vendor/**",
    "torch/lib/libgomp*",
    "torch/lib/libshm.so",
    "torch/lib/libtorch_global_deps.so",
    "torch/lib/libtorch_nvshmem.so",
    "torch/share/**",
    "torch/torch_version.py",
    "torch/utils/_cpp_extension_versioner.py",
    "torch/utils/_filelock.py",
    "torch/utils/file_baton.py",
    "torch/utils/hipify/**",
)
_OWN_FILES = {
    f"{GUEST}.pth": f"import {GUEST}.startup; {GUEST}.startup.start()\n",
    "pip/__init__.py": f"from {GUEST}.pip import main\n",
    "pip/__main__.py": "from . import main\nmain()\n",
}
_SMALL_INIT = f"__import__('{GUEST}.small_torch').small_torch.fill(globals())\n"

# One set for all Pythons, or no object could serve two. They are those of python.org's builds.
FLAGS = "-fno-strict-overflow -Wsign-compare -DNDEBUG -O2 -Wall -fPIC"
_COMPILERS = {"AR": "ar", "CC": "gcc -pthread", "CXX": "g++ -pthread", "LINKCC": "gcc -pthread"}
_COMPILERS |= {"LDCXXSHARED": "g++ -pthread -shared", "LDSHARED": "gcc -pthread -shared"}
_COMPILERS |= {"BLDSHARED": "gcc -pthread -shared", "CFLAGS": FLAGS, "CPPFLAGS": "", "LDFLAGS": ""}


def site_packages(root: Path, variant: Variant) -> Path:
    return root / "env" / "lib" / f"python{variant.python}" / "site-packages"


def small_torch(site: Path, variant: Variant) -> None:
    bundle = variant.torch.bundle
    for tree in map(fetch.tree, (bundle, dataclasses.replace(bundle, include=_SMALL_TORCH))):
        for pattern in ("torch/lib/*", "torch/utils/*", "torch/*", "*.dist-info"):
            for path in tree.glob(pattern):
                link(site / path.relative_to(tree), path)
    (site / "torch" / "__init__.py").write_text(_SMALL_INIT, encoding="utf-8")


def _scripts(packages: Path, python: Path) -> None:
    entries = [("pip", "pip", "main"), ("pip3", "pip", "main")]
    for distribution in importlib.metadata.distributions(path=[str(packages)]):
        scripts = distribution.entry_points.select(group="console_scripts")
        entries += [(each.name, each.module, each.attr) for each in scripts]
    made = dict(Script(*each, "console").generate(str(python), "posix") for each in entries)
    for script in packages.glob("scripts/*"):
        if (text := script.read_bytes()).startswith(b"#!python"):
            made[script.name] = b"#!" + bytes(python) + text.removeprefix(b"#!python")
        elif script.name not in made:
            link(python.with_name(script.name), script)
    for name, text in made.items():
        python.with_name(name).write_bytes(text)
        python.with_name(name).chmod(0o755)


def _target(variant: Variant) -> Path:
    return fetch.tree(variant.for_target(f"python-{variant.python}"))


def _prefix(prefix: Path, variant: Variant) -> None:
    """A Python that runs here, with the headers and the library of the wheel's."""
    own, target = fetch.tree(variant.interpreter), _target(variant)
    if own == target:
        return link(prefix, own)
    for tree, patterns in (target, ("include", "lib/libpython*")), (own, ("lib/*", "*")):
        for path in (each for pattern in patterns for each in tree.glob(pattern)):
            link(prefix / path.relative_to(tree), path)


def _build_variables(prefix: Path, variant: Variant) -> tuple[str, dict[str, Any]]:
    """sysconfig's module and its values, which name the machine that built this Python."""
    pattern = f"lib/python{variant.python}/_sysconfigdata_*linux-gnu.py"
    (path,), (targets,) = prefix.glob(pattern), _target(variant).glob(pattern)
    values = runpy.run_path(str(targets))["build_time_vars"]
    moved = {
        name: value.replace(values["prefix"], str(prefix)) if isinstance(value, str) else value
        for name, value in values.items()
    }
    return path.stem, moved | _COMPILERS


def lay_out(root: Path, variant: Variant, packages: Path, told: Mapping[str, Any]) -> Path:
    """Returns the interpreter. `told` is for `guest.settings`."""
    prefix, site, python = root / "python", site_packages(root, variant), root / "env/bin/python"
    _prefix(prefix, variant)
    for name in ("python", "python3", f"python{variant.python}"):
        link(python.with_name(name), prefix / "bin" / "python3")
        # It finds the headers from its own path, so a link would not do.
        config = shlex.quote(
            f"{_target(variant) if variant.is_cross else prefix}/bin/python3-config"
        )
        python.with_name(f"{name}-config").write_text(f'#!/bin/sh\nexec {config} "$@"\n', "utf-8")
        python.with_name(f"{name}-config").chmod(0o755)
    link(site / GUEST, Path(guest.__file__).parent)
    (site / "pip").mkdir()
    for name, text in _OWN_FILES.items():
        (site / name).write_text(text, encoding="utf-8")
    for entry in packages.iterdir():
        link(site / entry.name, entry)
    # What packages install outside site-packages, such as MKL's headers and libraries.
    for entry in packages.glob("data/*/*"):
        link_library(root / "env" / entry.relative_to(packages / "data"), entry)
    if variant.has_torch and not told["real_torch"]:
        small_torch(site, variant)
    _scripts(packages, python)
    (root / "env/pyvenv.cfg").write_text(f"home = {prefix / 'bin'}\n", encoding="utf-8")
    more = {"sysconfig": _build_variables(prefix, variant), "store": str(store.home().resolve())}
    (root / "env" / settings.FILE).write_text(json.dumps({**told, **more}), encoding="utf-8")
    # Only the store's files keep their bytecode. Python tells files apart by age and size alone.
    kept = store.home() / "installed" / digest(packages, fetch.tree_path(variant.torch.bundle))[:32]
    store.create(kept, lambda staged: None)
    for folder in ("env", "python"):
        (kept / folder).mkdir(exist_ok=True)
        link(Path(f"{root}/bytecode{root}", folder), kept / folder)
    return python
