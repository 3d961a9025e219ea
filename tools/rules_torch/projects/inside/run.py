"""Runs a project's packaging with the compiler taken out. Usage: run.py SETTINGS_FILE

The wheel that comes out has every file but the modules, where it has placeholders. What the
project would have compiled is written to the settings' `record` as JSON.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import json
import runpy
import sys
import sysconfig
from pathlib import Path
from typing import Any, NoReturn

import setuptools
from packaging.requirements import Requirement
from setuptools.command.bdist_wheel import bdist_wheel

HERE = Path(__file__).parent
SETTINGS = json.loads(Path(sys.argv[1]).read_bytes())
RECORD: dict[str, Any] = {"extensions": [], "declared": [], "roots": []}
STAND_IN = runpy.run_path(str(HERE / "stand_in.py"))

_FIELDS = ["define_macros", "extra_link_args", "extra_objects", "py_limited_api", "undef_macros"]


def stop(**reason: object) -> NoReturn:
    RECORD.update(reason)
    raise SystemExit(1)


def _added(words: list[str]) -> list[str]:
    """The flags of a compiler's command that do not come from Python's own build."""
    names = ("CC", "CCSHARED", "CFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED")
    usual = " ".join(str(sysconfig.get_config_var(name)) for name in names).split()
    return [word for word in words[1:] if word not in usual]


def record_extension(command: Any, extension: Any) -> None:
    """Stands for setuptools' `build_extension`, so it sees whatever the project has changed."""
    compiler = command.compiler
    steps = ("_compile", "compile", "link", "link_shared_object", "spawn")
    if replaced := [name for name in steps if name in vars(compiler)] + STAND_IN["replaced"]():
        stop(custom=f"replaces {replaced[0]} of the compiler")
    flags = extension.extra_compile_args or []
    by_compiler = flags if isinstance(flags, dict) else {"cxx": flags, "nvcc": flags}
    path = Path(command.get_ext_fullpath(extension.name))
    RECORD["extensions"].append(
        {name: getattr(extension, name) for name in _FIELDS}
        | {
            "c_as_cxx": getattr(command, "use_ninja", False),
            "cxx": _added(compiler.compiler_so) + by_compiler.get("cxx", []),
            "define_macros": [m for m in compiler.macros if len(m) == 2] + extension.define_macros,
            "extra_link_args": _added(compiler.linker_so) + extension.extra_link_args,
            "include_dirs": extension.include_dirs + compiler.include_dirs,
            "libraries": extension.libraries + compiler.libraries,
            "library_dirs": extension.library_dirs + compiler.library_dirs,
            "name": extension.name,
            "nvcc": STAND_IN["changed_nvcc_flags"]() + by_compiler.get("nvcc", []),
            "sources": extension.sources,
        }
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(SETTINGS["placeholder"] + extension.name, encoding="utf-8")


def _is_met(requirement: Requirement) -> bool:
    if requirement.name == "torch" or (requirement.marker and not requirement.marker.evaluate()):
        return True
    try:
        return importlib.metadata.version(requirement.name) in requirement.specifier
    except importlib.metadata.PackageNotFoundError:
        return False


def note_setup_requires(distribution: Any, requires: Any) -> list[Any]:
    lines = requires.splitlines() if isinstance(requires, str) else requires
    if missing := [line for line in lines if line.strip() and not _is_met(Requirement(line))]:
        stop(needs=missing)
    return []


def command_class(distribution: Any, name: str) -> Any:
    """Projects replace `bdist_wheel` to download a wheel that was built elsewhere."""
    RECORD["declared"] = [extension.name for extension in distribution.ext_modules or ()]
    RECORD["roots"] = distribution.package_dir or {}
    return bdist_wheel if name == "bdist_wheel" else _command_class(distribution, name)


def setup_from_table(modules: dict[str, dict[str, Any]]) -> None:
    """What setup.py would say, from `[tool.rules-torch]`."""
    builder: Any = importlib.import_module("torch.utils.cpp_extension")
    extensions = [builder.CppExtension(name, **options) for name, options in modules.items()]
    setuptools.setup(ext_modules=extensions, cmdclass={"build_ext": builder.BuildExtension})


if __name__ == "__main__":
    distribution_class: Any = setuptools.Distribution
    _command_class = distribution_class.get_command_class
    distribution_class.get_command_class = command_class
    distribution_class.fetch_build_eggs = note_setup_requires
    base: Any = importlib.import_module("distutils.command.build_ext")
    base.build_ext.build_extension = record_extension
    sys.argv[:] = ["setup.py", *SETTINGS["arguments"]]
    sys.path[0] = str(Path.cwd())
    try:
        STAND_IN["install"](SETTINGS)
        if SETTINGS["modules"]:
            setup_from_table(SETTINGS["modules"])
        else:
            runpy.run_path(str(Path.cwd() / "setup.py"), run_name="__main__")
    finally:
        RECORD["unknown"] = STAND_IN["unknown"]
        Path(SETTINGS["record"]).write_text(json.dumps(RECORD, default=str), encoding="utf-8")
