"""Runs what is left of cicc after its front end.

Usage: optimize PLAN INPUT PTX

If the plan leaves nothing, the input is PTX already. An empty input gives an empty output.
"""

import gzip
import shutil
import sys
from pathlib import Path

from rules_torch.actions.nvcc import ptx
from rules_torch.actions.nvcc.unit import planned, run_phase, scratch_folder


def main() -> None:
    plan, source, output = sys.argv[1:]
    if not (command := planned(plan)["cicc"]) or not Path(source).stat().st_size:
        shutil.copyfile(source, output)
        return
    with scratch_folder(output, output) as scratch:
        bitcode = Path(scratch, "code.bc")
        bitcode.write_bytes(gzip.decompress(Path(source).read_bytes()))
        run_phase(plan, "cicc", {"input": str(bitcode), "ptx": output})
    ptx.finish(Path(output), command)


if __name__ == "__main__":
    main()
