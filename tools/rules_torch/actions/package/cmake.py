"""Writes the files that `find_package` reads."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from rules_torch.actions.package import templates
from rules_torch.actions.package.description import CMakePackage, Description
from rules_torch.actions.package.entries import Entry

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Libraries:
    """The libraries that a CMake project links, by their paths below the root."""

    shared: Sequence[str] = ()
    # Shared libraries that the main target leaves out, because they load only beside a GPU driver.
    optional: Sequence[str] = ()
    whole: Sequence[str] = ()
    on_demand: Sequence[str] = ()
    # Other projects' shared libraries, which the static ones need.
    external: Sequence[str] = ()
    link_flags: Sequence[str] = ()


def files(
    package: CMakePackage, description: Description, libraries: Libraries, root: str
) -> Iterator[Entry]:
    upper = package.package.upper()
    prefix = f"${{{upper}_INSTALL_PREFIX}}"
    abi = f"_GLIBCXX_USE_CXX11_ABI={int(description.variant.cxx11_abi)}"
    values = templates.values(description)
    epilogue = package.epilogue.read_text(encoding="utf-8") if package.epilogue else ""
    codes = description.variant.arch_codes if description.variant.cuda_version else ()
    targets = _static_targets if libraries.whole else _shared_targets
    values |= {
        "EPILOGUE": templates.render(epilogue, values, package.label),
        "PACKAGE": package.package,
        "UPPER": upper,
        "TARGET": package.target,
        "RELEASE": ".".join(map(str, Version(description.metadata.public_version).release)),
        "INCLUDE_DIRS": [f"{prefix}/{folder}" for folder in package.include_dirs],
        "DEFINES": [define.replace('"', r"\"") for define in (abi, *package.defines)],
        "CXX_FLAGS": f"-D{abi}",
        "CXX_STANDARD": str(package.cxx_standard),
        "ARCHS_VARIABLE": package.archs_variable or f"{upper}_CUDA_ARCH_LIST",
        "CMAKE_ARCHS": [_cmake_arch(code) for code in codes],
        "LINK_OPTIONS": [
            # The driver, and what an archive without dependencies leaves out, come at run time.
            "LINKER:--allow-shlib-undefined",
            # DT_RPATH, so that LD_LIBRARY_PATH cannot replace what a static library needs.
            *(["LINKER:--disable-new-dtags"] if libraries.external else []),
        ],
        "TARGETS": "\n".join(f"  {line}" for line in targets(package.target, libraries, prefix)),
    }
    for name in ("Config", "ConfigVersion"):
        text = templates.render((_HERE / f"{name}.cmake.in").read_text("utf-8"), values, name)
        path = f"{root}/share/cmake/{package.package}/{package.package}{name}.cmake"
        yield Entry(path, text.encode(), origin=package.label)


def _cmake_arch(code: str) -> str:
    kind, number = code.split("_")
    return f"{number}-{'real' if kind == 'sm' else 'virtual'}"


def _name(path: str) -> str:
    return posixpath.basename(path).split(".")[0].removeprefix("lib")


def _shared_targets(main: str, libraries: Libraries, prefix: str) -> Iterator[str]:
    # The main target may have the name of a library, so it links them under other names.
    linked = []
    for path in libraries.shared:
        name = _name(path) if _name(path) != main else f"{main}_library"
        yield f'_{main}_import({name} SHARED IMPORTED_LOCATION "{prefix}/{path}")'
        if path not in libraries.optional:
            linked.append(name)
    # A library may do all its work in static initialisers, so that no symbol of it is used.
    items = ["-Wl,--push-state,--no-as-needed", *linked, "-Wl,--pop-state"]
    yield f'_{main}_import({main} INTERFACE INTERFACE_LINK_LIBRARIES "{";".join(items)}")'


def _static_targets(main: str, libraries: Libraries, prefix: str) -> Iterator[str]:
    def paths(names: Sequence[str]) -> list[str]:
        return [f"{prefix}/{name}" for name in names]

    items = [
        *("-Wl,--whole-archive", *paths(libraries.whole), "-Wl,--no-whole-archive"),
        *("-Wl,--start-group", *paths(libraries.on_demand), "-Wl,--end-group"),
        # A vendor's libraries may call each other without naming each other, as MKL's do.
        *("-Wl,--push-state,--no-as-needed", *paths(libraries.external), "-Wl,--pop-state"),
        *libraries.link_flags,
    ]
    yield f'_{main}_import({main} INTERFACE INTERFACE_LINK_LIBRARIES "{";".join(items)}")'
