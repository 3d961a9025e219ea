"""Cuts GCC's C++ runtime down to what a manylinux policy allows.

A library is linked against stubs of libstdc++ and libgcc_s that hold only the symbols which every
system of the policy has. Newer symbols then come from the static libstdc++, as a private copy. The
members that hold the process's shared state are taken out of that archive, so code that would need
a second copy of them fails to link instead of misbehaving.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

Version = tuple[int, ...]

CEILINGS: Mapping[str, Mapping[str, Version]] = {
    "2_17": {"GLIBCXX": (3, 4, 19), "CXXABI": (1, 3, 7), "GCC": (4, 8, 0), "GLIBC": (2, 17)},
    "2_28": {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0), "GLIBC": (2, 28)},
}

# Locales, the standard streams, exceptions in flight, and the handlers of terminate and new.
STATEFUL_MEMBERS = (
    "eh_alloc.o",
    "eh_call.o",
    "eh_catch.o",
    "eh_globals.o",
    "eh_personality.o",
    "eh_ptr.o",
    "eh_term_handler.o",
    "eh_terminate.o",
    "eh_throw.o",
    "eh_unex_handler.o",
    "globals_io.o",
    "ios_init.o",
    "locale.o",
    "locale_init.o",
    "new_handler.o",
)

_ROW = re.compile(
    r"^\s*\d+: \w+\s+(?P<size>\w+) (?P<kind>FUNC|OBJECT|TLS)\s.*\s\d+ "
    r"(?P<name>\w+)@@(?P<version>\S+)$",
    re.MULTILINE,
)

_SECTIONS = {
    "FUNC": (".text", "function"),
    "OBJECT": (".bss", "object"),
    "TLS": ('.section .tbss,"awT",%nobits', "tls_object"),
}


@dataclass(frozen=True)
class Symbol:
    name: str
    version: str
    kind: str
    size: int


def exported(symbol_table: str) -> list[Symbol]:
    """Return the default versions of the symbols in the output of `readelf --dyn-syms -W`."""
    return [
        Symbol(row["name"], row["version"], row["kind"], int(row["size"], 0))
        for row in _ROW.finditer(symbol_table)
    ]


def is_allowed(version: str, policy: str) -> bool:
    """Return whether every system of the policy has this symbol version."""
    family, _, number = version.rpartition("_")
    ceiling = CEILINGS[policy].get(family)
    if ceiling is None or not number[0].isdigit():
        return False
    return tuple(map(int, number.split("."))) <= ceiling


def _assembly(symbols: Iterable[Symbol]) -> str:
    lines = []
    for symbol in symbols:
        section, kind = _SECTIONS[symbol.kind]
        size = 4 if symbol.kind == "FUNC" else max(symbol.size, 1)
        lines += [
            section,
            f".balign {4 if symbol.kind == 'FUNC' else 32}",
            f".globl {symbol.name}",
            f".type {symbol.name},%{kind}",
            f".size {symbol.name},{size}",
            f"{symbol.name}: .zero {size}",
        ]
    return "\n".join([*lines, '.section .note.GNU-stack,"",%progbits', ""])


def _version_script(symbols: Iterable[Symbol]) -> str:
    names = defaultdict(list)
    for symbol in symbols:
        names[symbol.version].append(symbol.name)
    return "".join(f"{version} {{ {'; '.join(names[version])}; }};\n" for version in sorted(names))


def write_stub(library: Path, stub: Path, policy: str, tool_prefix: str) -> None:
    """Write a library with the same soname, and only the symbols that the policy allows."""
    table = subprocess.check_output(
        [f"{tool_prefix}readelf", "--dyn-syms", "-W", library], text=True
    )
    symbols = [symbol for symbol in exported(table) if is_allowed(symbol.version, policy)]
    with tempfile.TemporaryDirectory() as folder:
        source, script, code = (Path(folder, name) for name in ("stub.s", "stub.map", "stub.o"))
        source.write_text(_assembly(symbols))
        script.write_text(_version_script(symbols))
        subprocess.check_call([f"{tool_prefix}as", source, "-o", code])
        flags = ["-shared", "-s", f"-soname={stub.name}", f"--version-script={script}"]
        subprocess.check_call([f"{tool_prefix}ld", *flags, code, "-o", stub])


def add_to_archive(archive: Path, source: Path, policy: str, tool_prefix: str) -> None:
    """Compile a freestanding C file into the archive."""
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder, f"{source.stem}.o")
        flags = ["-O2", "-fPIC", "-fexceptions", "-ffreestanding", f"-DMANYLINUX_{policy}"]
        driver = [f"{tool_prefix}gcc", "-no-canonical-prefixes", f"-B{tool_prefix}"]
        subprocess.check_call([*driver, *flags, "-c", source, "-o", code])
        subprocess.check_call([f"{tool_prefix}ar", "qsD", archive, code])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", choices=CEILINGS, required=True)
    parser.add_argument("--tool-prefix", required=True)
    parser.add_argument("--addition", type=Path, required=True, help="C source for the archive")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    args = parser.parse_args()

    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        write_stub(args.source / name, args.target / name, args.policy, args.tool_prefix)
    archive = shutil.copyfile(args.source / "libstdc++.a", args.target / "libstdc++.a")
    subprocess.check_call([f"{args.tool_prefix}ar", "dSD", archive, *STATEFUL_MEMBERS])
    add_to_archive(archive, args.addition, args.policy, args.tool_prefix)


if __name__ == "__main__":
    main()
