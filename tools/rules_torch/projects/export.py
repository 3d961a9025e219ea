"""A workspace of the user's own, with one `torch_extension` for the steps that a run has shown."""

from __future__ import annotations

import os
import re
import shlex
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from rules_torch.errors import Error
from rules_torch.pins.archs import Arch
from rules_torch.pins.fetch import files as trees
from rules_torch.pins.fetch.source import BAZEL_FILES
from rules_torch.projects import python_use, starlark_text
from rules_torch.projects.calls import reads
from rules_torch.projects.calls.compiles import Compiled
from rules_torch.projects.calls.links import Linked
from rules_torch.projects.calls.options import Kind, Option, render
from rules_torch.projects.finish import Contents, Naming, local_version
from rules_torch.projects.passes import Run
from rules_torch.projects.starlark_text import Code
from rules_torch.projects.table import HEADERS

# The workspace's folders for the project's sources, and for headers of its build requirements.
_SOURCES, _PACKAGES = "src", "packages"
_TEMPLATE = Path(__file__).with_name("BUILD.tpl")
_LABEL = re.compile(r"[\w .+@=,~/-]+", re.ASCII)
_NVIDIA = "@rules_torch//third_party/nvidia:"
_INCLUDE_DIRS = ("-I", "-idirafter", "-iquote", "-isystem")
# `torch_extension` gives these itself, for whichever torch it builds against.
_IMPLIED = re.compile(
    r"-D ?(TORCH_API_INCLUDE_EXTENSION_H|(TORCH_EXTENSION_NAME|_GLIBCXX_USE_CXX11_ABI|PYBIND11_"
    r"(BUILD_ABI|COMPILER_TYPE|STDLIB))=.*)|-fPIC|-pthread|-shared|-L.*|.*-rpath.*"
    r"|-l ?(c10.*|torch.*|cudart.*|cudadevrt|c|dl|m|pthread|rt|gomp)"
)


@dataclass(frozen=True)
class Exported:
    files: Mapping[str, Path | bytes]
    # Of `bazel build //:wheel`.
    flags: Sequence[str]


def _refuse(why: str) -> Error:
    return Error(f"--export cannot say this in a `torch_extension`: {why}. Build without --export.")


def _fits_a_label(path: str) -> bool:
    return bool(_LABEL.fullmatch(path)) and path.rpartition("/")[2] not in BAZEL_FILES


def _literal(flag: str) -> str:
    """A flag as our rules must be given it, since they read quotes and variables as Bazel's do."""
    return shlex.quote(flag).replace("$", "$$")


class _Modules:
    def __init__(self, run: Run) -> None:
        self._run, self._machine = run, run.machine
        self.files: dict[str, Path | bytes] = {}
        self.archs: dict[str, list[str]] = {}
        # Another torch or architecture may include any of them.
        self._take_all(run.copy.top, HEADERS)

    def _place(self, path: Path) -> str | None:
        """Where a file or folder lies in the workspace. None if the rules bring their own."""
        path, site = Path(os.path.normpath(path)), self._machine.site_packages
        for root, folder in (self._run.copy.top, _SOURCES), (site, _PACKAGES):
            if path.is_relative_to(root) and not path.is_relative_to(site / "torch"):
                return str(folder / path.relative_to(root))
        if any(path.is_relative_to(self._machine.root / name) for name in ("src", "tmp")):
            raise _refuse(f"the project uses {path.name}, outside its folder")
        return None

    def _take(self, path: Path) -> str:
        if not (place := self._place(path)) or not path.is_file():
            raise _refuse(f"{path.name} is no file of the project")
        if not _fits_a_label(place):
            raise Error(f"Bazel cannot name the file {path.name!r}. Rename it.")
        self.files[place] = path.read_bytes()
        return place

    def _take_all(self, folder: Path, endings: tuple[str, ...]) -> None:
        for name, entry in trees.walk(folder):
            if name.endswith(endings) and entry.is_file() and _fits_a_label(name):
                self._take(Path(entry))

    def _source(self, compiled: Compiled) -> str:
        step = compiled.step
        for name in compiled.text.reads:
            self._take(self._machine.root / name)
        place = self._take(step.call.cwd / step.source)
        if step.rdc or (step.language == "cu") != place.endswith(".cu"):
            raise _refuse(f"the way in which nvcc compiles {step.source}")
        if step.language == "c++" and place.endswith(
            ".c"
        ):  # As torch's BuildExtension compiles it.
            self.files[f"{place}.cpp"] = os.fsencode(f'#include "{os.path.basename(place)}"\n')
            return f"{place}.cpp"
        codes = [Arch.named(code) for code in compiled.unit.codes]
        if codes and codes != self._run.codes:
            self.archs[place] = list(dict.fromkeys(code.version for code in codes))
        return place

    def _flags(self, options: Sequence[Option], cwd: Path) -> Iterator[str]:
        given = self._machine.variant.torch.bundle.facts.get("nvcc_flags", ())
        unused = (Kind.ARCHITECTURE, Kind.DEPENDENCIES, Kind.INPUT)
        for option in options:
            if option.name in ("-imacros", "-include") and (cwd / option.value).is_file():
                option = option.with_value(self._take(cwd / option.value))
            is_implied = _IMPLIED.fullmatch(str(option)) or str(option) in given
            if not (option.kind in unused or option.name in _INCLUDE_DIRS or is_implied):
                words = render([option])
                yield from (_literal(word.replace(str(self._run.copy.top), ".")) for word in words)

    def _common_flags(self, compiled: Sequence[Compiled]) -> list[str]:
        flags = [list(self._flags(each.step.options, each.step.call.cwd)) for each in compiled]
        if odd := [each for each, own in zip(compiled, flags, strict=True) if own != flags[0]]:
            raise _refuse(f"{odd[0].unit.shown} has other flags than {compiled[0].unit.shown}")
        return flags[0] if flags else []

    def _includes(self, compiled: Sequence[Compiled]) -> list[str]:
        found = []
        for step in (each.step for each in compiled):
            for folder in (
                step.call.cwd / o.value for o in step.options if o.name in _INCLUDE_DIRS
            ):
                if folder.is_dir() and (place := self._place(folder)) and place not in found:
                    found.append(place)
                    self._take_all(folder, ("",) if place.startswith(_PACKAGES) else HEADERS)
        return found

    def _libraries(self, link: Linked) -> tuple[list[str], list[str]]:
        """The project's own archives and objects, and the labels of NVIDIA's libraries."""
        built = {each.step.output for each in link.compiled}
        own = [p for p in link.inputs if self._place(p) and Path(os.path.normpath(p)) not in built]
        if made := [
            path for path in own if ".so" in path.name or not self._run.copy.is_original(path)
        ]:
            raise _refuse(f"a module is linked with {made[0].name}")
        names = {"libcuda.so": "driver"}
        for name, tree in self._machine.libraries.items():
            libraries = (path.name.partition(".so")[0] for path in tree.glob("**/lib/*.so*"))
            names |= {f"{each}.so": f"{name}_shared" for each in libraries if name != "cudart"}
        deps = {_NVIDIA + names[path.name] for path in link.inputs if path.name in names}
        usual = {"cublas", "cudart", "cusolver", "cusparse", "nvjitlink"}
        deps |= {f"{_NVIDIA}{name}_headers" for name in self._machine.libraries.keys() - usual}
        return list(map(self._take, dict.fromkeys(own))), sorted(deps)

    def arguments(self, link: Linked) -> dict[str, Any]:
        kernels = [each for each in link.compiled if each.unit.language == "cu"]
        others = [each for each in link.compiled if each.unit.language != "cu"]
        archives, deps = self._libraries(link)
        texts = ((self._machine.root / name).read_bytes() for e in kernels for name in e.text.reads)
        options = [o for o in link.step.options if o.kind is Kind.LINK and o.name != "-l"]
        return {
            "srcs": [*map(self._source, link.compiled), *archives],
            "includes": self._includes(link.compiled),
            "cxx_copts": self._common_flags(others),
            "nvcc_copts": self._common_flags(kernels),
            "linkopts": list(self._flags(options, link.step.call.cwd)),
            "deps": deps,
            "cuda_python": python_use.SHARED_PYTHON * python_use.only_includes_python(texts),
        }


def _limited_api(run: Run) -> str:
    tag = min(parse_wheel_filename(run.package.name)[3], key=str)
    if tag.abi != "abi3":
        return ""
    offered = [python for python in run.machine.variant.known.pythons if not python.endswith("t")]
    return next(python for python in offered if int(python[2:]) >= int(tag.interpreter[3:]))


def _given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value or name == "cuda_macro"}


def describe(run: Run, contents: Contents, naming: Naming) -> Exported:
    variant, limited_api = run.machine.variant, _limited_api(run)
    if changed := [
        each
        for each in run.compiled
        if each.text.content != reads.content(run.machine.root, each.text.reads)
    ]:
        raise _refuse(f"the project changes a file after compiling {changed[0].unit.shown} with it")
    sources, modules = _Modules(run), {}
    for path, (_, link) in contents.linked.items():
        stem, _, ending = os.path.basename(path).partition(".")
        is_usual = ending.startswith("abi3" if limited_api else "cpython-")
        arguments = _given(sources.arguments(link) | {"path": "" if is_usual else path})
        modules[".".join([*path.split("/")[:-1], stem])] = starlark_text.call(
            "extension_module", arguments, 2
        )
    payload = {name: path for name, path in contents.files.items() if name not in contents.linked}
    renamed = {f"renamed/{i}": n for i, n in enumerate(n for n in payload if not _fits_a_label(n))}
    files = sources.files | {
        f"python/{n}": p.read_bytes() for n, p in payload.items() if _fits_a_label(n)
    }
    files |= {place: payload[name].read_bytes() for place, name in renamed.items()}
    files |= {
        f"metadata/{n}": p.read_bytes()
        for n, p in contents.metadata.items()
        if n not in ("RECORD", "WHEEL")
    }
    version = Version(contents.fields["Version"])
    own = local_version(version.local or "", variant.fill(naming.local_version, "--local-version"))
    flags = [f"--torch={variant.torch.name}", f"--config={variant.cuda}"]
    flags.append(f"--local_version={own if version.local else naming.local_version}")
    flags += [f"--cuda_archs={';'.join(map(str, run.codes))}"] * bool(run.codes)
    target = {
        "name": "wheel",
        "hdrs": Code(f'glob(["{_PACKAGES}/**", "{_SOURCES}/**"], allow_empty = True)'),
        "archs": sources.archs,
        "cuda_macro": "",
        "data_files": renamed,
        "distribution": contents.fields["Name"],
        "limited_api": limited_api,
        "memory_mb": max(each.unit.memory_mb for each in run.compiled),
        "metadata": Code('glob(["metadata/**"])'),
        "modules": modules,
        "python_root": "python",
        "python_srcs": Code('glob(["python/**"], allow_empty = True)'),
        "torch_requirement": naming.torch_requirement,
        "version": version.public,
    }
    command = shlex.join(["rules-torch", "bazel", "build", "//:wheel", *flags])
    text = string.Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        target=starlark_text.call("torch_extension", _given(target)),
        command=" ".join(command.splitlines()),
    )
    return Exported(files | {"BUILD.bazel": text.encode()}, flags)
