"""Cuts the bitcode of cicc's front end down to what the kernels reach.

Usage: prune PLAN LIBRARY INPUT OUTPUT

PLAN is the optimizer's. If it leaves nothing to do, the input is PTX already. Bitcode is in gzip's
format. What LLVM 7 cannot read whole is passed on as it is, and gives the same PTX.
"""

import gzip
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from rules_torch.actions.nvcc import bitstream
from rules_torch.actions.nvcc.unit import planned

_LINE_TABLES_ONLY = 2

# LLVM would rewrite calls of the intrinsics that it knows, and NVIDIA's differ from its own.
_INTRINSIC, _UNKNOWN = b"llvm.nvvm.", b"llvm.NVVM."


class RefusedError(Exception):
    """LLVM did not take the bitcode whole."""


def _run_llvm(bitcode: bytes, library: str) -> bytes:
    command = [sys.executable, "-B", "-P", "-S", "-m", "rules_torch.actions.nvcc.llvm", library]
    result = subprocess.run(command, input=bitcode, capture_output=True, check=False)
    if result.returncode < 0 and result.returncode != -signal.SIGABRT:
        # Such as a lack of memory, which must not decide what goes into the cache.
        sys.exit(f"LLVM: {signal.strsignal(-result.returncode)}")
    # After only a warning, it may have dropped the debug information.
    if result.returncode or result.stderr:
        raise RefusedError(result.stderr.decode(errors="replace"))
    return result.stdout


def _through_llvm(bitcode: bytes, library: str) -> bytes:
    result = _run_llvm(bitstream.renamed(bitcode, _INTRINSIC, _UNKNOWN), library)
    return bitstream.renamed(result, _UNKNOWN, _INTRINSIC)


def pruned(bitcode: bytes, library: str) -> bytes:
    """Return bitcode that does not depend on the functions that no kernel calls."""
    if not bitstream.producer(bitcode).startswith("LLVM7.") or _UNKNOWN in bitcode:
        return bitcode
    kind = bitstream.emission_kind(bitcode)
    if not kind or kind.value <= _LINE_TABLES_ONLY:
        return _through_llvm(bitcode, library)
    # NVIDIA's LLVM 7 has the kind for `-lineinfo` from LLVM 8.
    result = _through_llvm(bitstream.replaced(bitcode, kind, _LINE_TABLES_ONLY), library)
    written = bitstream.emission_kind(result)
    return bitstream.replaced(result, written, kind.value) if written else result


def main() -> None:
    plan, library, source, output = sys.argv[1:]
    if not planned(plan)["cicc"]:
        shutil.copyfile(source, output)
        return
    bitcode = gzip.decompress(Path(source).read_bytes())
    try:
        bitcode = pruned(bitcode, library)
    except RefusedError as error:
        print(f"warning: another torch may not reuse the kernels of {source}:", file=sys.stderr)
        print(error, file=sys.stderr)
    Path(output).write_bytes(gzip.compress(bitcode, compresslevel=1, mtime=0))


if __name__ == "__main__":
    main()
