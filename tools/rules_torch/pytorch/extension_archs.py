"""Writes torch/utils/cpp_extension.py, changed so that extensions build without a GPU.

Upstream takes the architectures of the visible GPUs, and raises IndexError if there is none. Ours
then takes those that PyTorch itself was built for.
"""

import argparse
from pathlib import Path

from rules_torch.errors import Error, run

ANCHOR = "    _arch_list = os.environ.get('TORCH_CUDA_ARCH_LIST', None)\n"

_ADDITION = """
    # Added by rules_torch: with no GPU to look at, build for what this PyTorch was built for.
    if not _arch_list and torch.cuda.device_count() == 0:
        if torch.version.cuda is None:
            raise RuntimeError(
                "No CUDA architecture to build for: this PyTorch has no CUDA, and no GPU is "
                "visible. Install a CUDA build of PyTorch, or set TORCH_CUDA_ARCH_LIST.")
        _arch_list = ';'.join(
            re.sub(r'[a-z]+_(\\d+)(\\d)', r'\\1.\\2', code) + '+PTX' * code.startswith('compute_')
            for code in torch._C._cuda_getArchFlags().split())
        valid_arch_strings += _arch_list.split(';')
"""


def patched(source: str) -> str:
    """Returns the module's text with the addition.

    Raises:
        Error: the line that it follows is not there exactly once.
    """
    if (count := source.count(ANCHOR)) != 1:
        raise Error(
            f"torch/utils/cpp_extension.py has the line {ANCHOR.strip()!r} {count} times, not "
            "once, so this PyTorch chooses architectures in another way. Update "
            "tools/rules_torch/pytorch/extension_archs.py."
        )
    return source.replace(ANCHOR, ANCHOR + _ADDITION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.write_text(patched(args.source.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    run(main)
