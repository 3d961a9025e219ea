"""Check wheels, zips and conda packages. Several files are also checked as one release.

Exits with 1 if a package is unsound or cannot be read.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
from pathlib import Path

from rules_torch import errors
from rules_torch.audit import policy, report, symbols
from rules_torch.audit.claims import Claims
from rules_torch.formats import container, elf
from rules_torch.pins import archs, fetch, lock


def _gpu_codes(text: str) -> tuple[str, ...]:
    try:
        return tuple(map(str, archs.parse(text, toolkit=None)))
    except errors.Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _platform(tag: str) -> tuple[str, ...]:
    if not policy.target(tag):
        raise argparse.ArgumentTypeError(f"{tag!r} is not a tag like manylinux_2_28_x86_64")
    return (tag,)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="audit", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a package, or a folder of them")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--all", action="store_true", help="print every finding, not the first few of each check")
    add("--archs", type=_gpu_codes, default=(), help="the GPU architectures to expect: '8.0;9.0'")
    add("--platform", type=_platform, default=(), help="the tag to hold a zip or conda package to")
    add("--provided", action="append", default=[], metavar="GLOB", help="a library users bring")
    add(
        "--with",
        dest="beside",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="where the requirements are installed, to find their symbols",
    )
    add("--stable-abi", metavar="TORCH", help="check that only this torch's stable ABI is used")
    add("--max-size", type=float, default=0, metavar="MB", help="the largest sound file size")
    add(
        "--max-expansion",
        type=float,
        default=container.DEFAULT_EXPANSION,
        metavar="RATIO",
        help="refuse a file that unpacks to more than this many times its size (%(default)s)",
    )
    add(
        "--waive",
        action="append",
        default=[],
        choices=report.CHECKS,
        metavar="CHECK",
        help="count a check's errors as warnings: %(choices)s",
    )
    return parser


def _packages(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("*") if file.suffix in container.FORMATS)
    if not found:
        raise errors.Error(f"{path} holds no {', '.join(container.FORMATS)} file")
    return found


def _libraries(folders: list[Path]) -> dict[str, Path]:
    for folder in folders:
        if not folder.is_dir():
            raise errors.Error(
                f"--with={folder} is not a folder. Name an environment or a lib folder"
            )
    files = (file for folder in folders for file in sorted(folder.rglob("*.so*")))
    return {file.name: file for file in files if file.is_file() and elf.is_elf(file)}


@functools.cache
def _system() -> list[Path]:
    """The pinned glibc and C++ runtime."""
    folders = [fetch.tree(lock.named("sysroot-2.28")), fetch.tree(lock.named("gcc-11")) / "runtime"]
    return list(_libraries(folders).values())


def main() -> int:
    arguments = _parser().parse_args()
    here = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    options = report.Options(
        claims=Claims(
            platforms=arguments.platform,
            gpu_codes=arguments.archs,
            stable_abi=tuple(filter(None, [arguments.stable_abi])),
            provided=tuple(arguments.provided),
        ),
        outside=symbols.Outside(
            _libraries([here / each for each in arguments.beside]), system=_system
        ),
        max_size_mb=arguments.max_size,
        max_expansion=arguments.max_expansion,
        waived=dict.fromkeys(arguments.waive, "--waive"),
    )
    reports = report.audit([p for file in arguments.files for p in _packages(here / file)], options)
    if arguments.json:
        print(json.dumps([each.json() for each in reports], indent=2))
    else:
        print("\n".join(each.table(arguments.all) for each in reports))
    return 0 if all(each.sound for each in reports) else 1


if __name__ == "__main__":
    errors.run(main)
