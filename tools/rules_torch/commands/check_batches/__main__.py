"""Compile each batch below the targets, and each of its files alone, and compare their code.

Other flags go to Bazel. Exits with 1 if a function or a variable differs.
"""

import argparse
import hashlib
import itertools
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.check_batches import differences, graph, objects, ptx
from rules_torch.launcher import invoke
from rules_torch.pins import fetch, lock

# With these, a function's code does not depend on which others the compiler has seen: nothing is
# inlined, no call is known not to throw, and no address is known to be near.
FLAGS = [
    "--@rules_torch//bazel/flags:quick=true",
    "--copt=-fno-pic",
    "--copt=-fnon-call-exceptions",
    "--copt=-ftls-model=local-exec",
]

# Each build's paths must fit into one argument.
_BATCHES_AT_ONCE = 25
_SHOWN = 3


def _share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 1")
    return float(text)


def _build(targets: Sequence[str], flags: Sequence[str], paths: Iterable[str]) -> dict[str, Path]:
    files = invoke.build([*targets, *flags, *FLAGS, *graph.only(paths)])
    return {"bazel-out/" + str(file).partition("/bazel-out/")[2]: file for file in files}


def _discard(files: Mapping[str, Path], needed: Iterable[str]) -> None:
    """Remove compared files and what they were made from, which for PyTorch is tens of GB."""
    kept = {(Path(output).parent, graph.siblings(output)) for output in needed}
    for output, file in files.items():
        if (Path(output).parent, pattern := graph.siblings(output)) not in kept:
            for each in file.parent.glob(pattern):
                each.unlink()


def _read(path: Path) -> objects.Definitions:
    return ptx.read(path) if path.suffix == ".ptx" else objects.read(path)


def _describe(batch: graph.Batch, difference: differences.Difference) -> str:
    program = next(fetch.tree(lock.named("gcc-11")).glob("bin/*-linux-gnu-c++filt"))
    names = subprocess.check_output([program, *difference.symbols[:_SHOWN]], text=True).splitlines()
    more = [f"and {rest} more"] if (rest := len(difference.symbols) - len(names)) else []
    head = (
        f"{difference.file} has other code than alone in its batch with "
        f"{' or '.join(difference.others)}. Add it to `unbatched` of {batch.label}."
    )
    return "\n  ".join([head, *(name[:200] for name in names), *more])


def main() -> int:
    parser = argparse.ArgumentParser(prog="check_batches", description=__doc__, allow_abbrev=False)
    parser.add_argument("targets", nargs="+", metavar="TARGET")
    parser.add_argument("--share", type=_share, default=1.0, help="of the batches, such as 0.1")
    parser.add_argument("--seed", default="0", help="draws another share")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="batches with it in a file's path"
    )
    options, flags = parser.parse_known_args()
    flags = [*invoke.run_flags(), *invoke.user_flags(flags)]

    def is_drawn(batch: graph.Batch) -> bool:
        digest = hashlib.sha256(f"{options.seed} {min(batch.members)}".encode()).digest()
        is_named = any(options.only in file for file in batch.members)
        return is_named and int.from_bytes(digest[:4]) < options.share * 2**32

    batches = list(filter(is_drawn, graph.batches(options.targets, flags, FLAGS)))
    if not batches:
        raise errors.Error(
            f"no batch of {' '.join(options.targets)} is chosen, so nothing is checked."
        )
    findings = symbols = 0
    for number, group in enumerate(itertools.batched(batches, _BATCHES_AT_ONCE)):
        print(f"{number * _BATCHES_AT_ONCE} of {len(batches)} batches are checked", file=sys.stderr)
        files = _build(options.targets, flags, (batch.output for batch in group))
        alone = (output for batch in group for output in batch.members.values())
        files |= _build(options.targets, [*flags, "--batching=false"], alone)
        for batch in group:
            members = {file: _read(files[output]) for file, output in batch.members.items()}
            symbols += sum(map(len, members.values()))
            for difference in differences.find(_read(files[batch.output]), members):
                print(_describe(batch, difference), flush=True)
                findings += 1
        # A CUDA batch's other phases may be in the next group.
        following = batches[(number + 1) * _BATCHES_AT_ONCE :][:1]
        _discard(files, {output for batch in following for output in batch.outputs})
    count = len({file for batch in batches for file in batch.members})
    print(f"{len(batches)} batches, {count} files, {symbols} symbols: {findings} files differ")
    return int(findings > 0)


if __name__ == "__main__":
    errors.run(main)
