"""Runs one of PyTorch's code generators and sorts its output the way Bazel needs it.

The generators expect to run in the source tree and mix their output. Bazel wants each source
as a declared file, and the thousands of headers as one directory.
"""

import argparse
import contextlib
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rules_torch.errors import Error, run

_HEADER_SUFFIXES = {".h"}
_OPERATORS = (
    "--native-functions-path=aten/src/ATen/native/native_functions.yaml",
    "--tags-path=aten/src/ATen/native/tags.yaml",
)


def _run_module(module: str, *arguments: str) -> None:
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _aten(out: Path) -> None:
    # torchgen refuses to change the C shims' ABI, if it finds their headers beside its output.
    shims = Path("torch/csrc/inductor/aoti_torch/generated")
    (out / shims).mkdir(parents=True)
    headers = [shutil.copyfile(header, out / header) for header in sorted(shims.glob("*.h"))]
    _run_module(
        "torchgen.gen",
        "--per-operator-headers",
        "--source-path=aten/src/ATen",
        f"--install-dir={out / 'ATen'}",
        f"--aoti-install-dir={out / shims}",
        "--generate",
        "headers",
        "sources",
    )
    for header in headers:
        header.unlink()


def _autograd(out: Path) -> None:
    _run_module(
        "tools.setup_helpers.generate_code",
        *_OPERATORS,
        f"--gen-dir={out}",
        "--force-schema-registration",
        "--gen-lazy-ts-backend",
        "--per-operator-headers",
    )
    # The lazy backend includes its headers by the path that they were written to.
    for path in sorted(out.glob("torch/csrc/lazy/generated/*")):
        path.write_bytes(path.read_bytes().replace(f"{out}/".encode(), b""))


def _stubs(out: Path) -> None:
    _run_module("tools.pyi.gen_pyi", *_OPERATORS, f"--out={out}")
    # This generator writes beside itself, so it runs in a copy.
    datapipes = Path("torch/utils/data/datapipes")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "datapipes")
        shutil.copytree(datapipes, copy, copy_function=shutil.copyfile)
        with contextlib.chdir(copy):
            runpy.run_path(str(copy / "gen_pyi.py"), run_name="__main__")
        (out / datapipes).mkdir(parents=True)
        shutil.copyfile(copy / "datapipe.pyi", out / datapipes / "datapipe.pyi")


GENERATORS: dict[str, Callable[[Path], None]] = {
    "aten": _aten,
    "autograd": _autograd,
    "stubs": _stubs,
}


def distribute(written: Path, out: Path, declared: Sequence[str]) -> None:
    """Moves the headers under `written` to `out/include`, and the declared files to `out`.

    Raises:
        Error: the other files are not exactly the declared ones. A source that nobody compiles
            would leave its operators unregistered, and the link would not notice.
    """
    files = sorted(path.relative_to(written) for path in written.rglob("*") if path.is_file())
    found = {path.as_posix() for path in files if path.suffix not in _HEADER_SUFFIXES}
    problems = [f"{name} was written, but is not listed" for name in sorted(found - set(declared))]
    problems += [f"{name} is listed, but was not written" for name in sorted(set(declared) - found)]
    if problems:
        raise Error(
            f"This PyTorch tree generates other files than expected: {'; '.join(problems)}. "
            "Update the lists in generated.bzl of third_party/pytorch/releases."
        )
    for path in files:
        target = out / "include" / path if path.suffix in _HEADER_SUFFIXES else out / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(written / path, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", choices=sorted(GENERATORS))
    parser.add_argument("--source", type=Path, required=True, help="PyTorch's source tree")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument("declared", nargs="+", help="every output that is not a header")
    args = parser.parse_args()
    source, out = args.source.absolute(), args.out.absolute()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(source))
    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.chdir(source):
            GENERATORS[args.generator](Path(scratch))
        distribute(Path(scratch), out, args.declared)


if __name__ == "__main__":
    run(main)
