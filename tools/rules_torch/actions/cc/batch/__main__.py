"""Preprocesses a batch. The command after `--` is GCC's, and ends with `SOURCE -o OUTPUT`.

This writes SOURCE first. A file that cannot stay in the batch is preprocessed into its `--alone`,
and `--inputs` tells GCC what to compile. Without those options such a file is an error.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from rules_torch.actions.cc.batch.plan import Batch, plan
from rules_torch.actions.cc.batch.trace import FLAGS, Trace

# GCC compiles each file, and joins the objects into one.
_JOIN = ["-r", "-nostdlib", "-fno-use-linker-plugin"]


def _preprocess(gcc: list[str], source: str, output: str) -> None:
    if status := subprocess.call([*gcc, source, "-o", output]):
        sys.exit(status)


def _refuse(batch: Batch, gcc: list[str], members: list[str]) -> None:
    # A file that is wrong in itself gets GCC's own message.
    for member in members:
        _preprocess(gcc, member, os.devnull)
    names = ", ".join(f'"{os.path.basename(clash.path)}"' for clash in batch.clashes)
    reasons = "".join(f"{clash}.\n" for clash in batch.clashes)
    raise SystemExit(f"{reasons}Add {names} to the target's `unbatched`.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--member", action="append", required=True)
    parser.add_argument("--alone", action="append", default=[], help="one for each member")
    parser.add_argument("--inputs", type=Path, help="a response file")
    parser.add_argument("--name", help="what OUTPUT calls SOURCE")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    *gcc, source, _, output = args.command

    def tracer(text: str) -> Trace | None:
        Path(source).write_bytes(os.fsencode(text))
        result = subprocess.run([*gcc, *FLAGS, source], capture_output=True)
        if result.returncode:
            return None
        return Trace(os.fsdecode(result.stdout), os.fsdecode(result.stderr))

    batch = plan(args.member, tracer, wary=bool(args.inputs))
    if batch.clashes and not args.inputs:
        _refuse(batch, gcc, args.member)
    Path(source).write_bytes(os.fsencode(batch.text()))
    _preprocess(gcc, source, output)
    if args.name:
        text = Path(output).read_bytes()
        Path(output).write_bytes(text.replace(os.fsencode(source), os.fsencode(args.name)))
    if args.inputs:
        words = [*(_JOIN if batch.clashes else ["-c"]), output]
        for member, alone in zip(args.member, args.alone, strict=True):
            if member in batch.saved:
                Path(alone).touch()
            else:
                _preprocess(gcc, member, alone)
                words.append(alone)
        quoted = [re.sub(r"""([\\'"\s])""", r"\\\1", word) for word in words]
        args.inputs.write_text("\n".join(quoted), encoding="utf-8")


if __name__ == "__main__":
    main()
