"""Packs one file's GPU code for all architectures into an object of its own."""

import argparse
from pathlib import Path

from rules_torch.actions.nvcc.unit import run_command, run_phase, scratch_folder, wrapper_symbol

# The wrapper is `__fatBinC_Wrapper_t` of fatbinary_section.h. Its 64-bit pointer reaches GPU code
# at any distance.
_ASSEMBLY = """\
.section {section},"a"
.balign 8
fatbinData: .incbin "{fatbin}"
.balign 8
.section .nvFatBinSegment,"aw"
.balign 8
.globl {symbol}
.hidden {symbol}
.type {symbol},%object
.size {symbol},24
{symbol}:
.long 0x466243b1, 1
.quad fatbinData, 0
.section .note.GNU-stack,"",%progbits
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--plan", "--name", "--tool-prefix", "--output"):
        parser.add_argument(option, required=True)
    parser.add_argument("--image", nargs=2, action="append", metavar=("CODE", "FILE"), default=[])
    parser.add_argument("--rdc-host", help="a host object to merge in: nvlink needs both in one")
    args = parser.parse_args()

    with scratch_folder(args.output, args.name) as scratch:
        run_phase(
            args.plan, "fatbinary", {"name": args.name, "scratch": scratch, **dict(args.image)}
        )
        source = Path(scratch, "fatbin.s")
        source.write_text(
            _ASSEMBLY.format(
                fatbin=f"{scratch}/fatbin",
                section="__nv_relfatbin" if args.rdc_host else ".nv_fatbin",
                symbol=wrapper_symbol(args.name),
            )
        )
        data = f"{scratch}/fatbin.o" if args.rdc_host else args.output
        run_command([f"{args.tool_prefix}as", str(source), "-o", data])
        if args.rdc_host:
            run_command([f"{args.tool_prefix}ld", "-r", args.rdc_host, data, "-o", args.output])


if __name__ == "__main__":
    main()
