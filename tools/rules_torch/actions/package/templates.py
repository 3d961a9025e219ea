"""Fills in the files that name the version or the variant."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping

from rules_torch.actions.package.description import Description
from rules_torch.errors import Error

Value = str | bool | list[str] | None

_PLACEHOLDER = re.compile(r"@(py:)?([A-Z][A-Z0-9_]*)@")


def values(description: Description) -> dict[str, Value]:
    metadata, variant = description.metadata, description.variant
    return {
        "NAME": metadata.distribution,
        "VERSION": metadata.version,
        "PUBLIC_VERSION": metadata.public_version,
        "LOCAL_VERSION": metadata.local_version,
        "COMMIT": metadata.commit,
        "CUDA": variant.cuda,
        "CUDA_VERSION": variant.cuda_version,
        "CUDA_ARCHS": list(variant.archs) if variant.cuda_version else [],
        "CUDA_ARCH_CODES": list(variant.arch_codes) if variant.cuda_version else [],
        "PYTHON": variant.python,
        "PLATFORM": variant.platform,
        "CXX11_ABI": variant.cxx11_abi,
        "DEBUG": variant.debug,
        "DISTRIBUTED": variant.distributed,
        "FORMAT": description.format,
    }


def render(template: str, known: Mapping[str, Value], origin: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[2] not in known:
            nearest = difflib.get_close_matches(match[2], known, 1)
            fix = f"Did you mean {nearest[0]}?" if nearest else f"There are: {', '.join(known)}"
            raise Error(f"the template of {origin} uses {match[0]}, which has no value. {fix}")
        return repr(known[match[2]]) if match[1] else _text(known[match[2]])

    return _PLACEHOLDER.sub(replace, template)


def _text(value: Value) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return ";".join(value) if isinstance(value, list) else value or ""
