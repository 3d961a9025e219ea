"""Turns a linked binary into the one that a package ships: stripped, and able to find the rest."""

from __future__ import annotations

import os
import posixpath
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rules_torch.actions.package import dynamic_section, strip
from rules_torch.actions.package.description import Description, Linked
from rules_torch.errors import Error
from rules_torch.formats import elf


def run(description: Description, tool: str, *arguments: str | Path) -> None:
    """Run one of the pinned tools."""
    command = [description.tools[tool], *map(str, arguments)]
    env = os.environ | {
        # patchelf does not find its own libstdc++, and would take the host's.
        "LD_LIBRARY_PATH": str(Path(command[0]).parent.parent / "lib"),
        # strip dates a Windows binary.
        "SOURCE_DATE_EPOCH": "0",
    }
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if result.returncode:
        raise Error(f"{' '.join(command)} failed: {result.stderr.strip()}")


def search_path(description: Description, path: str, root: str) -> list[str]:
    """The DT_RPATH of a binary. `path` and `root` start at site-packages, or at a zip's top."""
    site_packages = description.platform.site_packages
    folders = [f"{root}/{description.platform.library_dir}"]
    required = description.delivered("required")
    if description.format == "conda":
        folders.append(posixpath.relpath("/lib", f"/{site_packages}"))
    else:
        # The environment's own lib folder may hold anything, so it comes last.
        wheel_dirs = {component.wheel_dir for component in required}
        folders += sorted(wheel_dirs, key=lambda folder: (folder.startswith(".."), folder))
    start = f"/{site_packages}/{posixpath.dirname(path)}"
    relative = [posixpath.relpath(f"/{site_packages}/{folder}", start) for folder in folders]
    return ["$ORIGIN" if folder == "." else f"$ORIGIN/{folder}" for folder in relative]


def vendor_libraries(description: Description) -> dict[str, Path]:
    return {path.name: path for each in description.components for path in each.libraries}


def indirect_needs(needed: Iterable[str], vendor: dict[str, Path]) -> list[str]:
    """The vendors' libraries that a binary needs only through other vendors' libraries.

    Those have a DT_RUNPATH, which LD_LIBRARY_PATH overrides: cuSPARSE would take any nvJitLink.
    The loader works breadth first, so a library that ours names itself is found by our DT_RPATH.
    """
    queue = list(needed)
    direct = len(queue)
    for name in queue:
        if name in vendor:
            queue += [n for n in elf.needed(vendor[name]) if n in vendor and n not in queue]
    return queue[direct:]


def prepare(description: Description, linked: Linked, rpath: list[str], copy: Path) -> Path:
    """Write the shipped form of a binary to `copy`."""
    # A debug wheel is for a debugger; an archive has its symbols beside it.
    if description.variant.debug and description.format != "archive":
        shutil.copyfile(linked.source, copy)
    elif not (elf.is_elf(linked.source) and strip.copy(linked.source, copy)):
        run(description, "strip", "--strip-unneeded", "-o", copy, linked.source)
        copy.chmod(0o644)
    if not elf.is_elf(copy):
        return copy
    needed = elf.needed(copy)
    extra = indirect_needs(needed, vendor_libraries(description))
    # A static program has no dynamic section.
    if not needed or dynamic_section.edit(copy, ":".join(rpath), extra):
        return copy
    if extra:
        run(description, "patchelf", *(a for name in extra for a in ("--add-needed", name)), copy)
    run(description, "patchelf", "--force-rpath", "--set-rpath", ":".join(rpath), copy)
    return copy
