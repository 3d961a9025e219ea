"""setuptools' backend, told the modules of `[tool.rules-torch]` as a setup.py would tell it."""

import functools
import importlib
from typing import Any

from . import settings

_setuptools: Any = importlib.import_module("setuptools")
_builder: Any = importlib.import_module("torch.utils.cpp_extension")
_told = settings.read()
_extension = _builder.CUDAExtension if _told["cuda"] else _builder.CppExtension
for _options in _told["modules"].values():
    _options["define_macros"] = list(map(tuple, _options["define_macros"]))
_setuptools.setup = functools.partial(
    _setuptools.setup,
    ext_modules=[_extension(name, **options) for name, options in _told["modules"].items()],
    cmdclass={"build_ext": _builder.BuildExtension},
)
backend = importlib.import_module("setuptools.build_meta")
