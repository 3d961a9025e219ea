"""What every CMake of a build reads first."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

TOOLCHAIN = "bin/toolchain.cmake"

_FEATURE = re.compile(r"\b((?:\w+_)??(?:BUILD|ENABLE|USE|WITH)_\w+)(?::BOOL)?=(\w+)")
_ON = ("1", "ON", "TRUE", "Y", "YES")
_TEXT = """\
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
set(CMAKE_IGNORE_PREFIX_PATH / /opt /usr /usr/local)

function(rules_torch_check_features)
  foreach(name {features})
    if(DEFINED ${{name}} AND NOT ${{name}})
      message(FATAL_ERROR "You asked for ${{name}}, and the project has turned it off. "
                          "The log says what it lacks. Supply that, or leave ${{name}} out.")
    endif()
  endforeach()
endfunction()
get_property(rules_torch_is_probe GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT rules_torch_is_probe AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
  cmake_language(DEFER DIRECTORY ${{CMAKE_SOURCE_DIR}} CALL rules_torch_check_features)
endif()
"""


def features(values: Iterable[tuple[str, str]]) -> list[str]:
    """The switches that the user's variables and settings turn on, such as USE_CUDNN."""
    text = " ".join(f"{name}={value}" for name, value in values).replace("-D", " ")
    return sorted({name for name, value in _FEATURE.findall(text) if value.upper() in _ON})


def lay_out(root: Path, values: Iterable[tuple[str, str]]) -> None:
    """`values` are the user's. CMake fails if it ends with one of their features off."""
    text = _TEXT.format(features=" ".join(features(values)))
    (root / TOOLCHAIN).write_text(text, encoding="utf-8")
