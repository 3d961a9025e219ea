"""The parts of a `torch` that need its large libraries, as far as builds usually ask for them.

The rest of this package is torch's own files. A build that asks for anything else is run again
beside the real torch.
"""

import importlib
import importlib.machinery
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from . import settings


def _unknown(module: str) -> Callable[[str], Any]:
    def attribute(name: str) -> Any:
        path = getattr(sys.modules[module], "__path__", [])
        if name.startswith("__"):
            raise AttributeError(name)
        if importlib.machinery.PathFinder.find_spec(name, path):
            return importlib.import_module(f"{module}.{name}")
        settings.need("torch", f"{module}.{name}")

    return attribute


class _Imports:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name.startswith("torch."):
            settings.need("torch", name)


def _module(name: str, *path: str, **values: Any) -> None:
    module = sys.modules[name] = ModuleType(name)
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    vars(module).update(values, __getattr__=_unknown(name), __path__=list(path), __spec__=spec)
    parent, _, last = name.rpartition(".")
    setattr(sys.modules[parent], last, module)


def fill(torch: dict[str, Any]) -> None:
    """`torch` is the namespace of the package."""
    told, (folder,) = settings.read(), torch["__path__"]
    abi = told["cxx11_abi"]
    pybind11 = {f"_PYBIND11_{name}": told["pybind11"].get(name) for name in _PYBIND11}
    torch.update(__getattr__=_unknown("torch"), compiled_with_cxx11_abi=lambda: abi)
    _module(
        "torch._C",
        _GLIBCXX_USE_CXX11_ABI=abi,
        _cuda_getArchFlags=lambda: " ".join(told["codes"]) or None,
        **pybind11,
    )
    _module("torch.__config__", parallel_info=lambda: "ATen parallel backend: OpenMP\n")
    _module("torch.backends")
    _module("torch.backends.cuda", is_built=lambda: bool(told["cuda"]))
    _module("torch.backends.openmp", is_available=lambda: True)
    for name in ("torch.backends.mps", "torch.xpu"):
        _module(name, **dict.fromkeys(("_is_compiled", "is_available", "is_built"), lambda: False))
    _module("torch.cuda")
    # `cpp_extension` imports these two from 2.14 on.
    _module("torch._utils_internal", get_file_path=partial(os.path.join, os.path.dirname(folder)))
    _module("torch.monitor", _WaitCounter=lambda name: SimpleNamespace(guard=ExitStack))
    cmake = os.path.join(folder, "share", "cmake")
    _module("torch.utils", os.path.join(folder, "utils"), cmake_prefix_path=cmake)
    torch["__version__"] = importlib.import_module("torch.torch_version").__version__
    finder: Any = _Imports
    sys.meta_path.append(finder)


_PYBIND11 = ("BUILD_ABI", "COMPILER_TYPE", "STDLIB")
