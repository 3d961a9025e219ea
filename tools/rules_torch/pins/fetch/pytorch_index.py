"""PyTorch's own package index, which has a folder for each kind of build, such as `cu126`."""

from __future__ import annotations

import os
import re

from rules_torch.pins.fetch import download, transfer

VARIABLE = "RULES_TORCH_PYTORCH_INDEX"
_DEFAULT = "https://download.pytorch.org/whl"


def is_on() -> bool:
    return bool(os.environ.get(VARIABLE, _DEFAULT))


def folder_of(version: str) -> str:
    """`cu126` for `2.13.0+cu126`, and nothing for a version that names no such build."""
    local = version.partition("+")[2]
    return local if re.fullmatch(r"cpu|cu\d+", local) else ""


def address(folder: str) -> str:
    if not is_on():
        raise transfer.UnavailableError(
            f"PyTorch's index has the {folder} builds, but {VARIABLE} is empty. "
            "Unset it, or set it to a mirror of that index."
        )
    return download.join(os.environ.get(VARIABLE, _DEFAULT), folder)


def pip_settings(folder: str) -> dict[str, str]:
    parts = transfer.parts_of(url := address(folder))
    plain = {"trusted-host": parts.netloc.rpartition("@")[2]} if parts.scheme == "http" else {}
    return {"index-url": url, "no-index": "0", **plain}
