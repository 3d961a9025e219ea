"""Runs cicc, or its front end, for one file and one architecture.

Usage: device PLAN NAME INPUT OUTPUT STUB

The output is PTX, or the front end's bitcode in gzip's format. An empty input gives empty outputs.
"""

import gzip
import re
import sys
from pathlib import Path

from rules_torch.actions.nvcc import ptx
from rules_torch.actions.nvcc.unit import (
    STUB_NAME,
    planned,
    run_phase,
    scratch_folder,
    wrapper_symbol,
)

_TEMPORARY = re.compile(r"\b__T\d+\b")
_FATBIN_INCLUDE = re.compile(r'^#include ".*\.fatbin\.c"$', re.MULTILINE)
_LAMBDA_LINE = re.compile(rb"(?<=lambda \[\] type at line )\d+(?=, col\. \d)")
_TORCH_FOLDER = re.compile(rb'^(# \d+ ")[^"\n]*rt_torch_[^/"]*/', re.MULTILINE)

_FATBIN_DECLARATION = """\
#include "fatbinary_section.h"
extern "C" const __fatBinC_Wrapper_t {symbol} __attribute__((visibility("hidden")));
#define __fatDeviceText {symbol}
#undef __FATIDNAME
#define __FATIDNAME(id) {symbol}"""


def portable_stub(stub: str, scratch: str, name: str) -> str:
    """Return the kernels' launch stubs in a form that names no architecture and holds no GPU code.

    The host object is then the same for every list of architectures with the same kernels.
    """
    numbers: dict[str, int] = {}
    stub = _TEMPORARY.sub(lambda match: f"__T{numbers.setdefault(match[0], len(numbers))}", stub)
    stub, count = _FATBIN_INCLUDE.subn(
        _FATBIN_DECLARATION.format(symbol=wrapper_symbol(name)), stub
    )
    if count != 1:
        raise SystemExit(
            f"the stub that cicc wrote for {name} includes {count} fatbins, and one is expected. "
            "This CUDA version needs --stock_nvcc=true."
        )
    return stub.replace(f"{scratch}/", "")


def without_torch_version(source: bytes) -> bytes:
    """Return a preprocessed file whose line marks start at `torch/`."""
    return _TORCH_FOLDER.sub(rb"\1", source)


def portable_bitcode(bitcode: bytes) -> bytes:
    """Return bitcode whose names for lambdas, which only messages show, count no header's lines."""
    return _LAMBDA_LINE.sub(lambda match: b"0" * len(match[0]), bitcode)


def compile_device(plan: str, name: str, source: str, output: str, stub: str) -> None:
    command, code = planned(plan)["cicc"], Path(output)
    if not Path(source).stat().st_size:
        code.write_bytes(b"")
        Path(stub).write_bytes(b"")
        return
    with scratch_folder(output, name) as scratch:
        if {"-generate-line-info", "-lgenfe"} & set(command):
            marked = without_torch_version(Path(source).read_bytes())
            source = f"{scratch}/source.ii"
            Path(source).write_bytes(marked)
        code.unlink(missing_ok=True)
        run_phase(plan, "cicc", {"input": source, "name": name, "ptx": output, "scratch": scratch})
        if not code.exists():
            sys.exit(1)  # The front end alone reports errors, and then ends with status 0.
        if "-lgenfe" in command:
            bitcode = portable_bitcode(code.read_bytes())
            code.write_bytes(gzip.compress(bitcode, compresslevel=1, mtime=0))
        else:
            ptx.finish(code, command)
        text = Path(scratch, STUB_NAME).read_text(encoding="latin-1")
        Path(stub).write_text(portable_stub(text, scratch, name), encoding="latin-1")


if __name__ == "__main__":
    compile_device(*sys.argv[1:])
