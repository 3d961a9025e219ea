"""Cuts the bitcode of cicc's front end down to what the kernels reach.

Usage: prune PLAN LIBRARY INPUT OUTPUT DIGEST UNEQUAL

PLAN is the optimizer's. If it leaves nothing to do, the input is PTX already. Bitcode is in gzip's
format. What the library's LLVM cannot read whole is passed on as it is, and gives the same PTX.
DIGEST gets the output's hash if the optimizer would treat it alike for related architectures,
and then the word `bounded` if a kernel has launch bounds.
UNEQUAL gets the codes in the marks that kernels reach, or `all` if that is not known.
An empty input stands for that of the oldest related architecture, and its DIGEST says so.
"""

import gzip
import hashlib
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rules_torch.actions.nvcc import bitstream
from rules_torch.actions.nvcc.llvm import MARK
from rules_torch.actions.nvcc.unit import planned

_LINE_TABLES_ONLY = 2

# LLVM would rewrite calls of the intrinsics that it knows, and NVIDIA's differ from its own.
_INTRINSIC, _UNKNOWN = b"llvm.nvvm.", b"llvm.NVVM."

# cicc's own libraries have these functions in a version for each architecture.
_BY_ARCHITECTURE = re.compile(rb"^(?:__v|__nv_v|\S*(?:sinpi|cospi|tgamma|reflect))", re.MULTILINE)
_ANNOTATION = re.compile(rb'!"(\w+)"')
_ANNOTATED = re.compile(rb"^!nvvm\.annotations = .*", re.MULTILINE)
_NODE = re.compile(rb"^(!\d+) = (.*)", re.MULTILINE)
_PLAIN_ANNOTATIONS = {b"align", b"grid_constant", b"kernel", b"managed"}
_BOUNDS = {b"maxntidx", b"minctasm"}


class RefusedError(Exception):
    """LLVM did not take the bitcode whole."""


class Pruned(NamedTuple):
    """`summary` is as `llvm` writes it, or empty if LLVM has not seen the bitcode."""

    bitcode: bytes
    summary: bytes

    def unequal(self) -> list[str]:
        listed = b"_".join(re.findall(rb"%b([\daf_]+)" % MARK, self.summary)).decode()
        codes = {f"sm_{code}" for code in listed.split("_") if code}
        return sorted(codes) if self.summary else ["all"]

    def digest(self) -> str:
        nodes = dict(_NODE.findall(self.summary))
        listed = re.findall(rb"!\d+", b"".join(_ANNOTATED.findall(self.summary)))
        names = {each for node in listed for each in _ANNOTATION.findall(nodes[node])}
        others = names - _PLAIN_ANNOTATIONS
        if not self.summary or _BY_ARCHITECTURE.search(self.summary) or others - _BOUNDS:
            return ""
        return hashlib.sha256(self.bitcode).hexdigest() + " bounded" * bool(others)


def _through_llvm(bitcode: bytes, library: str, scratch: Path) -> Pruned:
    command = [sys.executable, "-B", "-P", "-S", "-m", "rules_torch.actions.nvcc.llvm"]
    result = subprocess.run(
        [*command, library, scratch],
        input=bitstream.renamed(bitcode, _INTRINSIC, _UNKNOWN),
        capture_output=True,
        check=False,
    )
    if result.returncode < 0 and result.returncode != -signal.SIGABRT:
        # Such as a lack of memory, which must not decide what goes into the cache.
        sys.exit(f"LLVM: {signal.strsignal(-result.returncode)}")
    # After only a warning, it may have dropped the debug information.
    if result.returncode or result.stderr:
        raise RefusedError(result.stderr.decode(errors="replace"))
    return Pruned(bitstream.renamed(result.stdout, _UNKNOWN, _INTRINSIC), scratch.read_bytes())


def pruned(bitcode: bytes, library: str, scratch: Path) -> Pruned:
    """Return bitcode that does not depend on the functions that no kernel calls."""
    producer = bitstream.producer(bitcode)
    if not library or not producer.startswith(("LLVM7.", "LLVM20.")) or _UNKNOWN in bitcode:
        return Pruned(bitcode, b"")
    kind = bitstream.emission_kind(bitcode) if producer.startswith("LLVM7.") else None
    if not kind or kind.value <= _LINE_TABLES_ONLY:
        return _through_llvm(bitcode, library, scratch)
    # NVIDIA's LLVM 7 has the kind for `-lineinfo` from LLVM 8.
    result = _through_llvm(bitstream.replaced(bitcode, kind, _LINE_TABLES_ONLY), library, scratch)
    if written := bitstream.emission_kind(result.bitcode):
        return result._replace(bitcode=bitstream.replaced(result.bitcode, written, kind.value))
    return result


def main() -> None:
    plan, library, source, output, digest, unequal = sys.argv[1:]
    if (is_empty := not Path(source).stat().st_size) or not planned(plan)["cicc"]:
        shutil.copyfile(source, output)
        Path(digest).write_text("oldest" * is_empty)
        Path(unequal).write_text("all")
        return
    result = Pruned(gzip.decompress(Path(source).read_bytes()), b"")
    try:
        result = pruned(result.bitcode, library, Path(digest))
    except RefusedError as error:
        print(f"warning: another torch may not reuse the kernels of {source}:", file=sys.stderr)
        print(error, file=sys.stderr)
    Path(output).write_bytes(gzip.compress(result.bitcode, compresslevel=1, mtime=0))
    Path(digest).write_text(result.digest())
    Path(unequal).write_text(" ".join(result.unequal()))


if __name__ == "__main__":
    main()
