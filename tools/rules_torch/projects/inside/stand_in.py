"""A `torch` that answers what setup.py files ask, for the chosen variant, with no download.

Whatever else is asked for lands in `unknown`, and setup.py then runs again beside the real torch.
Only `torch.utils.cpp_extension`, and the answers about GPUs, are replaced in that one.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import os
import sys
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

import setuptools
from packaging.version import Version
from setuptools.command.build_ext import build_ext

unknown: list[str] = []
_builder: dict[str, Any] = {}


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__"):
            unknown.append(f"{self.__name__}.{name}")
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _NoteImports:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name.startswith("torch."):
            unknown.append(name)


def _module(name: str, **values: Any) -> Any:
    module = sys.modules[name] = _Module(name)
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    vars(module).update({"__path__": [], "__spec__": spec, **values})
    parent, _, last = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], last, module)
    return module


def _ordered(name: str) -> Any:
    def compare(self: str, other: Any) -> Any:
        text = ".".join(map(str, other)) if isinstance(other, tuple) else str(other)
        return getattr(Version(self), name)(Version(text))

    return compare


# As torch's own, it compares as a version.
TorchVersion = type(
    "TorchVersion", (str,), {f"__{op}__": _ordered(f"__{op}__") for op in ("ge", "gt", "le", "lt")}
)


class BuildExtension(build_ext):
    use_ninja, no_python_abi_suffix = True, False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments[:1])
        for name, value in options.items():
            setattr(self, name, value)

    @classmethod
    def with_options(cls, **options: Any) -> type:
        return type(cls.__name__, (cls,), options)

    def get_ext_filename(self, fullname: str) -> str:
        usual: Any = build_ext.get_ext_filename
        folder, name = os.path.split(str(usual(self, fullname)))
        plain = name.partition(".")[0] + ".so"
        return os.path.join(folder, plain if self.no_python_abi_suffix else name)


def _extension(name: str, sources: Any, *arguments: Any, **options: Any) -> Any:
    options["libraries"] = [*options.get("libraries", []), *options.pop("dlink_libraries", [])]
    options.pop("dlink", None)  # Relocatable code always gets its device link.
    return setuptools.Extension(name, sources, *arguments, **options)


def _gencodes(archs: list[str]) -> list[str]:
    numbers = (arch.removesuffix("+PTX").replace(".", "") for arch in archs)
    return [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]


def _cpp_extension(settings: dict[str, Any]) -> dict[str, Any]:
    home, torch = settings["cuda_home"], settings["torch_folder"]
    return {
        "BuildExtension": BuildExtension,
        "COMMON_NVCC_FLAGS": list(settings["nvcc_flags"]),
        "CUDAExtension": _extension,
        "CUDA_HOME": home,
        "CUDNN_HOME": None,
        "CppExtension": _extension,
        "HIP_HOME": None,
        "IS_HIP_EXTENSION": False,
        "IS_LINUX": True,
        "IS_MACOS": False,
        "IS_WINDOWS": False,
        "ROCM_HOME": None,
        "SYCL_HOME": None,
        "TORCH_LIB_PATH": f"{torch}/lib",
        "_TORCH_PATH": torch,
        "_find_cuda_home": lambda: home,
        "_get_cuda_arch_flags": lambda *_: _gencodes(settings["archs"]),
        "_join_cuda_home": partial(os.path.join, home),
        "include_paths": lambda *_, **__: [f"{torch}/include"],
        "is_ninja_available": lambda: True,
        "library_paths": lambda *_, **__: [f"{torch}/lib"],
    }


def _gpu(settings: dict[str, Any]) -> dict[str, Any]:
    """One GPU of each architecture. Told of none, many projects leave their kernels out."""
    gpus = [tuple(map(int, arch.rstrip("+PTXaf").split("."))) for arch in settings["archs"]]

    def capability(device: object = None) -> tuple[int, ...]:
        return gpus[device if isinstance(device, int) else 0]

    def properties(device: object = None) -> SimpleNamespace:
        major, minor = capability(device)
        return SimpleNamespace(major=major, minor=minor, name=f"sm_{major}{minor}")

    return {
        "current_device": lambda: 0,
        "device_count": lambda: len(gpus),
        "get_arch_list": lambda: [f"sm_{major}{minor}" for major, minor in gpus],
        "get_device_capability": capability,
        "get_device_name": lambda device=None: properties(device).name,
        "get_device_properties": properties,
        "is_available": lambda: bool(gpus),
    }


def _small_torch(settings: dict[str, Any]) -> None:
    version, abi = TorchVersion(settings["torch_version"]), settings["cxx11_abi"]
    folder = settings["torch_folder"]
    torch = _module("torch", __version__=version, compiled_with_cxx11_abi=lambda: abi)
    vars(torch).update(__file__=f"{folder}/__init__.py")
    _module("torch.version", __version__=version, debug=False, hip=None, rocm=None, xpu=None)
    _module("torch.torch_version", TorchVersion=TorchVersion)
    _module("torch._C", _GLIBCXX_USE_CXX11_ABI=abi)
    _module("torch.__config__", parallel_info=lambda: "ATen parallel backend: OpenMP\n")
    _module("torch.backends")
    for name in ("torch.backends.mps", "torch.xpu"):
        _module(name, is_available=lambda: False, is_built=lambda: False)
    _module("torch.backends.openmp", is_available=lambda: True)
    _module("torch.cuda", _is_compiled=lambda: bool(settings["cuda"]))
    _module("torch.utils")
    finder: Any = _NoteImports
    sys.meta_path.append(finder)


def install(settings: dict[str, Any]) -> None:
    if settings["real_torch"]:
        importlib.import_module("torch.utils")
    else:
        _small_torch(settings)
    vars(sys.modules["torch.version"]).update(cuda=settings["cuda"])
    vars(sys.modules["torch.cuda"]).update(_gpu(settings))
    _builder.update(_cpp_extension(settings), usual=settings["nvcc_flags"])
    _module("torch.utils.cpp_extension", **_builder)


def replaced() -> list[str]:
    """The functions of cpp_extension that the project has replaced with its own."""
    now = vars(sys.modules["torch.utils.cpp_extension"])
    steps = (name for name in now if "ninja_file" in name or name == "_get_cuda_arch_flags")
    return [name for name in steps if now[name] is not _builder.get(name)]


def changed_nvcc_flags() -> list[str]:
    """Flags that do what the project has done to COMMON_NVCC_FLAGS."""
    now, usual = sys.modules["torch.utils.cpp_extension"].COMMON_NVCC_FLAGS, _builder["usual"]
    removed = ["-U" + flag[2:] for flag in usual if flag.startswith("-D") and flag not in now]
    return removed + [flag for flag in now if flag not in usual]
