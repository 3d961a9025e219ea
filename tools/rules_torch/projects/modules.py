"""From the extensions that setup.py declares to the arguments of `extension_module`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rules_torch.errors import Error
from rules_torch.pins.variants import Variant
from rules_torch.projects import flags, python_use
from rules_torch.projects.reader import Project

# The workspace's folders for the project's sources, and for headers of its build requirements.
SOURCES, PACKAGES = "src", "packages"

_NVIDIA = "@rules_torch//third_party/nvidia:"
_LIBRARIES = {name: _NVIDIA + name for name in ("cublas", "cufft", "cupti", "curand", "cusolver")}
_LIBRARIES |= {name: _NVIDIA + name for name in ("cusparse", "nvrtc")} | {
    "cublasLt": _NVIDIA + "cublas",
    "cuda": _NVIDIA + "driver",
    "cudnn": _NVIDIA + "cudnn_shared",
    "cusparseLt": _NVIDIA + "cusparselt",
    "nccl": _NVIDIA + "nccl_shared",
    "nvJitLink": _NVIDIA + "nvjitlink",
}
# Every module gets these. OpenMP's runtime is torch's own, so that both share their threads.
_IMPLIED = re.compile(r"c10.*|torch.*|cudart.*|cudadevrt|c|dl|gomp|m|pthread|rt|stdc\+\+(fs)?")
_HEADERS = {
    "ATen/cudnn/": "cudnn",
    "cudnn": "cudnn",
    "cufft": "cufft",
    "cupti": "cupti",
    "cusparseLt": "cusparselt",
    "nccl": "nccl",
    "nvToolsExt": "nvtx",
    "nvrtc": "nvrtc",
    "nvtx3/": "nvtx",
}
_COMPILED = (".C", ".S", ".a", ".c", ".c++", ".cc", ".cpp", ".cu", ".cxx", ".o", ".s")
_INCLUDE = re.compile(rb'(?m)^\s*#\s*include\s*[<"]([^">\n]+)')


@dataclass
class Translation:
    modules: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The workspace's files: a path to copy, or the content.
    files: dict[str, Path | bytes] = field(default_factory=dict)
    # The GPU code that the project's own flags name.
    codes: list[str] = field(default_factory=list)
    uses_cutlass: bool = False
    notes: list[str] = field(default_factory=list)


class _File(NamedTuple):
    """`names` are what it includes, and `headers` those of them that the project has."""

    text: bytes
    names: list[str]
    headers: list[Path]


def _reached(starts: Iterable[Path], files: Mapping[Path, _File]) -> list[bytes]:
    texts, pending = {}, list(starts)
    while pending:
        if (path := pending.pop()) not in texts:
            texts[path] = files[path].text
            pending += files[path].headers
    return list(texts.values())


def literal(flag: str) -> str:
    """A flag as our rules must be given it, since they read quotes and variables as Bazel's do."""
    return shlex.quote(flag).replace("$", "$$")


class Translator:
    def __init__(
        self, project: Project, variant: Variant, more_cxx: Sequence[str], more_nvcc: Sequence[str]
    ) -> None:
        self._project, self._variant = project, variant
        self._more_cxx, self._more_nvcc = more_cxx, more_nvcc
        self.result = Translation()

    def _real(self, path: str) -> Path:
        return Path(os.path.normpath(self._project.root / path))

    def _place(self, path: Path, what: str) -> str:
        """Where a file or folder lies in the workspace."""
        for root, folder in (self._project.root, SOURCES), (self._project.site_packages, PACKAGES):
            if path.is_relative_to(root):
                return str(folder / path.relative_to(root))
        raise Error(
            f"setup.py names the {what} {path}, outside the project. Nothing of this machine "
            "reaches a build: copy it into the project, or name its Python package with --with."
        )

    def _folders(self, names: Iterable[str]) -> list[Path]:
        folders = (self._real(name) for name in names)
        given = self._project.given
        own = (f for f in folders if f.is_dir() and not any(map(f.is_relative_to, given)))
        return list(dict.fromkeys(own))

    def _take(self, path: Path, what: str) -> str:
        place = self._place(path, what)
        if not path.is_file():
            raise Error(f"setup.py names the {what} {place.partition('/')[2]}, which is missing.")
        self.result.files[place] = path
        return place

    def _included(self, sources: Sequence[Path], folders: Sequence[Path]) -> dict[Path, _File]:
        """Take the files that the sources may include. Returns those and the sources."""
        files: dict[Path, _File] = {}
        pending = list(sources)
        while pending:
            if (path := pending.pop()) in files:
                continue
            text = path.read_bytes()
            files[path] = file = _File(text, list(map(os.fsdecode, _INCLUDE.findall(text))), [])
            for name in file.names:
                places = (Path(os.path.normpath(each / name)) for each in (path.parent, *folders))
                found = next(filter(Path.is_file, places), None)
                if found and found.is_relative_to(self._project.root):
                    file.headers.append(found)
                    self._take(found, "header")
            pending += file.headers
        return files

    def _cuda_python(
        self, kernels: list[bytes], folders: Sequence[Path], nvcc: flags.Sorted
    ) -> str:
        if nvcc.include_files or not all(f.is_relative_to(self._project.root) for f in folders):
            return ""  # Those headers are not read here.
        return python_use.SHARED_PYTHON if python_use.only_includes_python(kernels) else ""

    def _source(self, path: Path, c_as_cxx: bool) -> str:
        place = self._take(path, "source")
        if path.suffix not in _COMPILED:
            raise Error(f"setup.py compiles {path.name}, and no pinned compiler takes such a file.")
        if path.suffix == ".cu" and not self._variant.toolkit:
            raise Error(
                f"setup.py compiles {path.name} even with no CUDA. Choose a CUDA with --cuda, or "
                "pass the project's own switch with --env."
            )
        if path.suffix == ".c" and c_as_cxx:  # As torch's BuildExtension compiles it.
            place += ".cpp"
            self.result.files[place] = os.fsencode(f'#include "{path.name}"\n')
        return place

    def _libraries(self, names: Iterable[str], folders: Sequence[Path]) -> list[str]:
        """Labels of NVIDIA's libraries, and paths of the project's own archives."""
        found = []
        for name in dict.fromkeys(names):
            archives = [f / f"lib{name}.a" for f in folders if (f / f"lib{name}.a").is_file()]
            if archives:
                found.append(self._take(archives[0], "library"))
            elif name in _LIBRARIES:
                found += [_LIBRARIES[name]] * bool(self._variant.toolkit)
            elif not _IMPLIED.fullmatch(name):
                raise Error(
                    f"setup.py links the library {name}, which is neither NVIDIA's, nor torch's, "
                    f"nor a lib{name}.a of the project. Write a torch_extension with it in `deps`."
                )
        return found

    def _compile_flags(self, each: flags.Sorted, common: Sequence[str]) -> list[str]:
        forced = [self._forced(name) for name in each.include_files]
        words = [*common, *each.kept, *(word for name in forced for word in ("-include", name))]
        return [literal(word.replace(str(self._project.root), ".")) for word in words]

    def _forced(self, name: str) -> str:
        return self._take(self._real(name), "header") if self._real(name).is_file() else name

    def add(self, extension: Mapping[str, Any], module: str) -> dict[str, Any]:
        standard = self._variant.torch.bundle.facts.get("cxx_standard", "17")
        cxx, nvcc, link = parts = [
            flags.sort(words, standard)
            for words in (
                [*extension["cxx"], *self._more_cxx],
                [*extension["nvcc"], *self._more_nvcc],
                extension["extra_link_args"],
            )
        ]
        paths = [self._real(name) for name in extension["sources"] + extension["extra_objects"]]
        srcs = [self._source(path, extension["c_as_cxx"]) for path in dict.fromkeys(paths)]
        has_kernels = any(path.suffix == ".cu" for path in paths)
        folders = self._folders(extension["include_dirs"] + cxx.include_dirs + nvcc.include_dirs)
        for folder in folders:
            if folder.is_relative_to(self._project.site_packages):
                for file in filter(Path.is_file, folder.rglob("*")):
                    self._take(file, "header")
        files = self._included([p for p in paths if p.suffix not in (".a", ".o")], folders)
        names = {name for file in files.values() for name in file.names}
        kernels = _reached((path for path in paths if path.suffix == ".cu"), files)
        needed = {part for start, part in _HEADERS.items() for n in names if n.startswith(start)}
        # ATen's headers for random numbers include cuRAND's.
        headers = sorted(needed | {"curand"}) if self._variant.toolkit else []
        linked = self._libraries(
            extension["libraries"] + [name for part in parts for name in part.libraries],
            self._folders(extension["library_dirs"] + link.library_dirs),
        )
        macros = [n if v is None else f"{n}={v}" for n, v in extension["define_macros"]]
        plain = [macro for macro in macros if re.fullmatch(r"\w+(=[\w.]*)?", macro)]
        common = [f"-D{macro}" for macro in macros if macro not in plain]
        common += [f"-U{name}" for name in extension["undef_macros"]]
        self.result.codes += nvcc.codes * has_kernels
        self.result.notes += cxx.notes + nvcc.notes * has_kernels
        self.result.uses_cutlass |= any(name.startswith(("cute/", "cutlass/")) for name in names)
        # Packaging writes the search path.
        linkopts = [word for word in link.kept if word != "-fopenmp" and "-rpath" not in word]
        self.result.modules[module] = {
            "srcs": srcs + [each for each in linked if not each.startswith("@")],
            "includes": [self._place(folder, "include folder") for folder in folders],
            "defines": plain,
            "cxx_copts": self._compile_flags(cxx, common),
            "nvcc_copts": self._compile_flags(nvcc, common) * has_kernels,
            "linkopts": [literal(word) for word in linkopts],
            "deps": sorted({each for each in linked if each.startswith("@")})
            + [f"{_NVIDIA}{part}_headers" for part in headers],
            "cuda_python": self._cuda_python(kernels, folders, nvcc),
        }
        return self.result.modules[module]
