"""Changes made to a tree once, after unpacking. A lock names its step under "prepare".

A step runs on a staging folder, so it writes no absolute path.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import file_ages


@dataclass(frozen=True)
class Step:
    """`revision` is part of the tree's key: raise it when `run` would give another result."""

    run: Callable[[Path], None]
    revision: int


def _only(tree: Path, pattern: str) -> Path:
    matches = sorted(tree.glob(pattern))
    if len(matches) != 1:
        raise Error(
            f"the bundle has {len(matches)} matches for {pattern}, and needs one. "
            "Check the packages in its lock."
        )
    return matches[0]


def _drop_dangling_links(tree: Path) -> None:
    for path in list(tree.rglob("*")):
        if path.is_symlink() and not path.exists():
            path.unlink()


def _splice(count: int, rest: int) -> bytes:
    return (
        f"#define _CCCL_PP_SPLICE_WITH_IMPL{count}(SEP, P1, ...) "
        f"_CCCL_PP_CAT(P1##SEP, _CCCL_PP_SPLICE_WITH_IMPL{rest}(SEP, __VA_ARGS__))\n"
    ).encode()


def _cuda(tree: Path) -> None:
    """CUDA 12.9 skips a macro of a series, so that Thrust fails with over 15 architectures."""
    for header in tree.glob("targets/*/include/cuda/std/__cccl/preprocessor.h"):
        mended = header.read_bytes().replace(_splice(21, 19), _splice(20, 19) + _splice(21, 20))
        header.write_bytes(mended)
    _drop_dangling_links(tree)


def _gcc(tree: Path) -> None:
    """Drop conda's specs, which add an absolute RPATH, and gather the C++ runtime.

    The compilers are made to ignore files' ages.
    """
    for compiler in sorted(tree.glob("libexec/gcc/*/*/cc1*")):
        file_ages.ignore(compiler)
    library = _only(tree, "lib/gcc/*/*/crtbegin.o").parent
    (library / "specs").unlink(missing_ok=True)
    target = tree / library.parent.name
    runtime = tree / "runtime"
    runtime.mkdir()
    for name in ("libstdc++.a", "libstdc++.so.6", "libgcc_s.so.1"):
        places = [folder / name for folder in (target / "lib", target / "lib64", library)]
        for found in [place for place in places if place.exists()][:1]:
            os.link(found.resolve(), runtime / name)
    _drop_dangling_links(tree)


# Of glibc's static libraries, only these belong in a dynamic link.
_LINKED = re.compile(r".*(\.o|\.so(\.\d+)?|_nonshared\.a)")
_SCRIPT_FOLDER = re.compile(rb"(?<=[ (])/[\w/.-]*/")


def _sysroot(tree: Path) -> None:
    """Keep the headers, and the libraries in one folder, with no path in their linker scripts."""
    source = _only(tree, "*/sysroot")
    libraries = tree / "sysroot" / "lib"
    libraries.mkdir(parents=True)
    for folder in ("lib64", "usr/lib64"):
        for path in sorted((source / folder).iterdir()):
            if path.is_file() and _LINKED.fullmatch(path.name):
                content = path.read_bytes()
                if content.startswith(b"/* GNU ld script"):
                    content = _SCRIPT_FOLDER.sub(b"", content)
                (libraries / path.name).write_bytes(content)
                (libraries / path.name).chmod(path.stat().st_mode)
    (tree / "sysroot" / "usr").mkdir()
    (source / "usr" / "include").rename(tree / "sysroot" / "usr" / "include")
    shutil.rmtree(source.parent)
    _drop_dangling_links(tree)


_NOT_FOR_ACTIONS = {"idlelib", "lib2to3", "site-packages", "test", "tkinter", "turtledemo"}

# Marks bytecode as valid whatever its source's time or hash is.
_UNCHECKED = (1).to_bytes(4, "little") + bytes(8)


def _python(tree: Path) -> None:
    """Write the standard library's bytecode as one zip: one input of an action, not a thousand."""
    import zipfile

    # A free-threaded Python's folder ends in `t`.
    threaded = any(tree.glob("lib/python3.??t/os.py"))
    stdlib = _only(tree, f"lib/python3.??{'t' * threaded}/os.py").parent
    tag = stdlib.name.removesuffix("t").replace("python3.", "cpython-3")
    with zipfile.ZipFile(tree / "lib" / "stdlib.zip", "w") as archive:
        for source in sorted(stdlib.rglob("*.py")):
            name = source.relative_to(stdlib)
            if name.parts[0] in _NOT_FOR_ACTIONS:
                continue
            bytecode = source.parent / "__pycache__" / f"{source.stem}.{tag}.pyc"
            if bytecode.exists():
                code = bytecode.read_bytes()
                archive.writestr(zipfile.ZipInfo(f"{name}c"), code[:4] + _UNCHECKED + code[16:])
            else:
                archive.writestr(zipfile.ZipInfo(str(name)), source.read_bytes())
    _drop_dangling_links(tree)


STEPS: dict[str, Step] = {
    "cuda": Step(_cuda, 2),
    "gcc": Step(_gcc, 2),
    "headers": Step(lambda tree: None, 2),  # Released locks of PyTorch name it.
    "python": Step(_python, 1),
    "sysroot": Step(_sysroot, 1),
}
