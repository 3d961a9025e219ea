"""Makes headers of equal content differ.

GCC's `#pragma once` takes such files for one if their times are equal too. What is preprocessed,
and so a compile's cache key, would depend on when and where they were written.
"""

from collections import defaultdict
from pathlib import Path


def tell_apart(folder: Path) -> None:
    """End each header that has a twin with its own name."""
    by_content = defaultdict(list)
    for path in folder.rglob("*"):
        if path.suffix in (".cuh", ".h", ".hpp") and path.is_file() and not path.is_symlink():
            by_content[path.read_bytes()].append(path)
    for content, paths in by_content.items():
        for path in paths if len(paths) > 1 else []:
            path.unlink()  # It may be read-only, or a hard link to its twin.
            path.write_bytes(content + f"\n// {path.relative_to(folder).as_posix()}\n".encode())
