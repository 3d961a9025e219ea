"""Finds a header that `#pragma once` took for another of equal text, but that includes other files.

GCC reads only the first of the two, so a neighbour could hide one from a file of its batch.
"""

import filecmp
import functools
import os

from rules_torch.actions.cc.batch.trace import Skip, Trace


@functools.cache
def _first_with(folders: tuple[str, ...], name: str) -> str:
    paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
    return next(filter(os.path.isfile, paths), "")


def _find(trace: Trace, includer: str, spelling: str) -> str:
    """Return the file that an include means, or nothing."""
    name = spelling[1:-1]
    if spelling.startswith("<"):
        return _first_with(trace.bracket_folders, name)
    beside = _first_with((os.path.dirname(includer),), name)
    return beside or _first_with(trace.quote_folders + trace.bracket_folders, name)


def _same_text(one: str, other: str) -> bool:
    return bool(one and other) and filecmp.cmp(one, other, shallow=False)


def _same_meaning(trace: Trace, read: str, skipped: str, seen: set[tuple[str, str]]) -> bool:
    if read == skipped or (read, skipped) in seen:
        return True
    seen.add((read, skipped))
    spellings = trace.headers[read].spellings if read in trace.headers else ()
    return _same_text(read, skipped) and all(
        _same_meaning(trace, _find(trace, read, each), _find(trace, skipped, each), seen)
        for each in spellings
    )


def hidden(trace: Trace) -> list[tuple[Skip, str, str]]:
    """Return each wrongly skipped include, the header it means, and the one that was read."""
    found = []
    for skip in trace.skips:
        skipped = _find(trace, skip.includer, skip.spelling)
        if skipped not in trace.headers:
            found += [
                (skip, skipped, read)
                for read in _twins(trace, skipped)
                if not _same_meaning(trace, read, skipped, set())
            ]
    return found


@functools.cache
def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else -1


def _twins(trace: Trace, path: str) -> list[str]:
    return [each for each in trace.headers if _size(each) == _size(path) and _same_text(each, path)]
