"""Writes a copy of a file that chooses flash attention's kernels, for a build with few sizes.

Usage: head_sizes SOURCE OUTPUT
"""

import sys
from pathlib import Path
from typing import NamedTuple

from rules_torch.errors import Error, run


class Edit(NamedTuple):
    """Replaces a text that must occur an exact number of times."""

    old: str
    new: str
    times: int = 1


_NAMESPACE = "\nnamespace %s {\n"
_INCLUDE = '\n#include "flash_head_sizes.h"'

# A head goes to the smallest kernel that holds it. All that depends on the kernel follows its size.
EDITS = {
    "flash_api.cpp": [
        Edit(_NAMESPACE % "pytorch_flash", _INCLUDE + _NAMESPACE % "pytorch_flash"),
        Edit("HEADDIM_SWITCH(params.d,", "FLASH_HEAD_SIZE_SWITCH(params.d,", 2),
        Edit("round_multiple(head_size, 32)", "flash_head_sizes::kernel_for(head_size)", 5),
        Edit(
            "head_size <= 64 ? 256 : (head_size <= 128 ?",
            "head_size_rounded <= 64 ? 256 : (head_size_rounded <= 128 ?",
        ),
        Edit(
            "if (head_size > 192 && (head_size <= 224 ||",
            "if (int size = flash_head_sizes::kernel_for(head_size); size > 192 && (size <= 224 ||",
            2,
        ),
    ],
    # Three quarters of the split kernels serve a paged or growing cache, which no operator offers.
    "flash_fwd_launch_template.h": [
        Edit(
            "BOOL_SWITCH(params.num_splits > 1, Split, [&] {",
            'TORCH_CHECK(params.num_splits > 1 && !params.knew_ptr, "This build of FlashAttention '
            'has no kernels for a cache of keys. Build with --flash_head_sizes=all.");\n'
            "std::invoke([&] { constexpr static bool Split = true;",
        ),
        Edit(
            "BOOL_SWITCH(params.knew_ptr != nullptr, Append_KV, [&] {",
            "std::invoke([&] { constexpr static bool Append_KV = false;",
        ),
    ],
    "sdp_utils.cpp": [
        Edit(_NAMESPACE % "sdp", _INCLUDE + _NAMESPACE % "sdp"),
        Edit(
            "max_size = c10::SymInt(256);",
            "max_size = c10::SymInt(caller_is_meff ? 256 : flash_head_sizes::largest);",
            2,
        ),
        Edit('less than or equal to 256.",', 'less than or equal to ", max_size, ".",', 2),
        *(
            Edit(
                f"= params.query.sym_size(-1) {comparison}",
                f"= flash_head_sizes::kernel_for(params.query.sym_size(-1)) {comparison}",
            )
            for comparison in ("> 192", "<= 224", "> 224")
        ),
    ],
}


def edited(name: str, text: str) -> str:
    """Return the text of the file of this name, with its edits."""
    for old, new, times in EDITS[name]:
        if (found := text.count(old)) != times:
            raise Error(
                f"{name} has {old.strip()!r} {found} times, not {times}, so this PyTorch chooses "
                "flash attention's kernels in another way. Build with --flash_head_sizes=all, or "
                "update tools/rules_torch/pytorch/head_sizes.py."
            )
        text = text.replace(old, new)
    return text


def main() -> None:
    source, output = map(Path, sys.argv[1:])
    output.write_text(edited(source.name, source.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    run(main)
