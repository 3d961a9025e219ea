"""Makes torch, the small one or the real one, answer for the wheel and not for this machine."""

import importlib.machinery
import os
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from . import settings


def _gpu_answers(told: Any) -> dict[str, Any]:
    """One GPU of each chosen architecture. Told of none, many projects leave their kernels out."""
    gpus = [tuple(each) for each in told["gpus"]]

    def capability(device: object = None) -> tuple[int, ...]:
        if not gpus:
            if told["cuda"]:
                settings.need("gpu")
            raise RuntimeError("this build has no CUDA")
        return gpus[device if isinstance(device, int) else 0]

    def properties(device: object = None) -> SimpleNamespace:
        major, minor = capability(device)
        return SimpleNamespace(major=major, minor=minor, name=f"sm_{major}{minor}")

    return {
        "_is_compiled": lambda: bool(told["cuda"]),
        "current_device": lambda: 0,
        "device_count": lambda: len(gpus) or int(bool(told["cuda"])),
        "get_arch_list": lambda: list(told["codes"]),
        "get_device_capability": capability,
        "get_device_name": lambda device=None: properties(device).name,
        "get_device_properties": properties,
        "is_available": lambda: bool(told["cuda"]),
    }


def _patch_torch(torch: Any, told: Any) -> None:
    settings.tell("imports torch")
    version = type(torch.__version__)(told["torch_version"])
    vars(torch).update(__version__=version)
    vars(torch.version).update(__version__=str(version), cuda=told["cuda"])
    vars(torch.cuda).update(_gpu_answers(told))


def _patch_builder(builder: Any, told: Any) -> None:
    """Where `cpp_extension` would ask the GPU, and where we have named the architectures for it."""
    own = builder._get_cuda_arch_flags

    def arch_flags(*arguments: Any, **options: Any) -> Any:
        listed = os.environ.get("TORCH_CUDA_ARCH_LIST")
        if listed == "native" and not told["gpus"]:
            settings.need("gpu")
        if listed and listed not in ("native", told["arch_list"]):
            return own(*arguments, **options)
        # Its own list of names may lack one that the toolkit has.
        flags = arguments[0] if arguments else options.get("cflags")
        is_named = any(
            "arch" in each and "TORCH_EXTENSION_NAME" not in each for each in flags or ()
        )
        return [] if is_named else list(told["arch_flags"])

    builder._get_cuda_arch_flags = arch_flags


def _project_asks() -> bool:
    """Whether the call comes from the project's own code, through only the standard library."""
    import traceback

    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    between = (os.path.dirname(__file__), os.path.dirname(os.__file__), "<frozen")
    return not next(file for file in files if not file.startswith(between)).startswith(sys.prefix)


def _keep_our_nvcc() -> None:
    """By this variable, projects give torch a compiler that they have downloaded."""
    kind: Any = type(os.environ)
    assign = kind.__setitem__

    def assign_ours(self: Any, name: str, value: str) -> None:
        if name == "PYTORCH_NVCC":
            settings.tell("note", f"the pinned nvcc stands for the project's {name}")
            value = "nvcc"
        assign(self, name, value)

    kind.__setitem__ = assign_ours


def install(told: Any) -> None:
    _keep_our_nvcc()
    if not told["has_torch"]:
        return
    patches: dict[str, Callable[[Any, Any], None]] = {
        "torch": _patch_torch,
        "torch.utils.cpp_extension": _patch_builder,
    }

    class Finder:
        @staticmethod
        def find_spec(name: str, path: Any, target: Any = None) -> Any:
            spec: Any = name in patches and importlib.machinery.PathFinder.find_spec(name, path)
            if not spec or not spec.loader:
                # NVIDIA's packages come with the real torch.
                if name == "nvidia" and told["cuda"] and not told["real_torch"]:
                    settings.need("torch", "NVIDIA's packages")
                return None
            load = spec.loader.exec_module

            def load_and_patch(module: ModuleType) -> None:
                load(module)
                patches[name](module, told)

            spec.loader.exec_module = load_and_patch
            return spec

        @staticmethod
        def find_distributions(context: Any) -> list[Any]:
            wanted = (context.name or "nvidia").lower().startswith("nvidia")
            if wanted and told["cuda"] and not told["real_torch"] and _project_asks():
                settings.need("torch", "NVIDIA's packages")
            return []

    finder: Any = Finder
    sys.meta_path.insert(0, finder)
