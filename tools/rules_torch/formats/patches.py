"""Applies a folder of patches in memory, so that no source file is ever opened for writing."""

from __future__ import annotations

import codecs
import io
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from unidiff.constants import LINE_TYPE_NO_NEWLINE, SYMLINK_FILE_MODE
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, Line, PatchSet

from rules_torch.errors import Error

MOST_MEGABYTES = 64

# A name in git's quotes, or a plain one that a date may follow.
_NAME = re.compile(r'"(.*)"|(.*?)(?: +\d{4}-\d\d-\d\d .*)?\s*$')
_NOTHING = "/dev/null"


@dataclass(frozen=True)
class _Change:
    """`move` is `rename`, `copy` or empty."""

    old: str
    new: str
    move: str
    hunks: list[Hunk]


def _name(text: str) -> str:
    quoted, plain = next(_NAME.finditer(text)).groups()
    return os.fsdecode(codecs.escape_decode(os.fsencode(quoted))[0]) if quoted else plain


def _changes(patch: Path) -> list[_Change]:
    if patch.stat().st_size > MOST_MEGABYTES * 1e6:
        raise Error(f"{patch} is over {MOST_MEGABYTES} MB. Build from your own tree instead.")
    text = patch.read_bytes().decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    try:
        files = PatchSet(text.removesuffix("\n") + "\n")
    except UnidiffParseError as error:
        raise Error(
            f"{patch} is damaged: {str(error).strip()}. Write it again with `git diff`."
        ) from None
    if any(file.is_binary_file or file.target_mode == SYMLINK_FILE_MODE for file in files):
        raise Error(f"{patch} changes a binary file or a link. Build from your own tree.")
    changes = []
    for file in files:
        move = "".join(re.findall(r"(?m)^(rename|copy) from ", str(file.patch_info))[-1:])
        changes.append(_Change(_name(file.source_file), _name(file.target_file), move, list(file)))
    return changes


def _apply(content: bytes, hunks: list[Hunk], where: str) -> bytes:
    """Each hunk must match exactly, apart from line endings, as near to its place as it can."""
    lines = io.BytesIO(content).readlines()
    bare = [line.rstrip(b"\r\n") for line in lines]
    ending = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    result, done, shift = [], 0, 0
    for hunk in hunks:
        wanted, expected = list(map(_text, hunk.source_lines())), hunk.source_start
        expected -= bool(wanted)
        places = range(done, len(lines) - len(wanted) + 1)
        fitting = [place for place in places if bare[place : place + len(wanted)] == wanted]
        if not fitting:
            raise Error(f"{where} has not the text that is expected at line {expected + 1}.")
        start = min(fitting, key=lambda place: abs(place - expected - shift))
        result += lines[done:start]
        done, shift = start, start - expected
        for line, after in zip(hunk, [*hunk[1:], None]):
            if line.is_added:
                is_last = after is not None and after.line_type == LINE_TYPE_NO_NEWLINE
                result.append(_text(line) + ending * (not is_last))
            elif line.is_context or line.is_removed:
                result += [lines[done]] * line.is_context
                done += 1
    return b"".join(result + lines[done:])


def _text(line: Line) -> bytes:
    return line.value.rstrip("\r\n").encode("utf-8", "surrogateescape")


@dataclass
class Patched:
    """A tree with changes. `files` has each changed file's content, or None if it is removed."""

    tree: Path
    files: dict[str, bytes | None] = field(default_factory=dict)

    def _has(self, name: str) -> bool:
        return self.files[name] is not None if name in self.files else (self.tree / name).is_file()

    def _names(self, change: _Change, level: int) -> tuple[str, str] | None:
        """The file to read and the file to write, with `level` folders cut off. Empty is none."""
        old, new = (
            "" if name == _NOTHING else "/".join(PurePosixPath(name).parts[level:]) or ".."
            for name in (change.old, change.new)
        )
        if any(name.startswith("/") or ".." in name.split("/") for name in (old, new)):
            return None
        if old and new and not change.move:  # One side may be a backup, such as a.c.orig.
            old = new = new if self._has(new) or not self._has(old) else old
        if old and not self._has(old):
            is_new = [(each.source_start, each.source_length) for each in change.hunks] == [(0, 0)]
            return ("", new) if is_new else None
        return old, new

    def _level(self, changes: list[_Change], patch: Path) -> int:
        def missing(level: int) -> list[_Change]:
            return [change for change in changes if not self._names(change, level)]

        def lands_in_known_folder(level: int) -> bool:
            names = [name for c in changes for name in self._names(c, level) or () if name]
            return any(
                self._has(name) or ("/" in name and (self.tree / name.split("/")[0]).is_dir())
                for name in names
            )

        levels = [1, 0, *range(2, 1 + max(c.new.count("/") + c.old.count("/") for c in changes))]
        fitting = [level for level in levels if not missing(level)]
        if not fitting:
            change = min(map(missing, levels), key=len)[0]
            raise Error(
                f"{patch} changes {change.new if change.old == _NOTHING else change.old}, which is "
                "outside the source or not among its pinned files. Take that part out of the patch."
            )
        is_git = all(c.old.startswith("a/") or c.new.startswith("b/") for c in changes)
        known = [
            level for level in fitting if (is_git and level == 1) or lands_in_known_folder(level)
        ]
        return (known or fitting)[0]

    def apply(self, patch: Path, level: int | None = None) -> bool:
        """Apply one file, and return whether it held any change."""
        changes = _changes(patch)
        if changes and level is None:
            level = self._level(changes, patch)
        for change in changes:
            if not (names := self._names(change, level or 0)):
                raise Error(f"{patch} changes {change.old}, which -p{level} does not lead to.")
            old, new = names
            if not old and self._has(new):
                raise Error(
                    f"{patch} creates {new}, which exists. Write the patch for this source."
                )
            content = self.files.get(old) if old in self.files or not old else None
            if old and old not in self.files:
                content = (self.tree / old).read_bytes()
            try:
                content = _apply(content or b"", change.hunks, old or new)
            except Error as error:
                raise Error(f"{patch} does not apply: {error} Write it for this source.") from None
            if old and old != new and change.move != "copy":
                self.files[old] = None
            if new:
                self.files[new] = content
        return bool(changes)


def _series(file: Path) -> Iterator[tuple[Path, int | None]]:
    text = file.read_text(encoding="utf-8-sig", errors="surrogateescape")
    for number, line in enumerate(text.splitlines(), 1):
        name, *options = re.sub(r"(^|\s)#.*", "", line).split() or [""]
        if name and not re.fullmatch(r"(-p ?\d+)?", shlex.join(options)):
            raise Error(f"{file}:{number} has {shlex.join(options)}. Only -pN is understood.")
        if name and not (file.parent / name).is_file():
            raise Error(f"{file}:{number} names {name}, and there is no such file.")
        if name:
            yield file.parent / name, int("".join(options)[2:]) if options else None


def apply_folder(folder: Path, tree: Path) -> tuple[Patched, list[Path]]:
    """Return the patched tree, and the folder's files that were not applied."""
    present = sorted(path for path in folder.rglob("*") if path.is_file())
    present = [path for path in present if not {".git", ".pc"} & {*path.relative_to(folder).parts}]
    series = folder / "series"
    if series.is_file():
        chosen = list(_series(series))
    else:
        named = [path for path in present if path.suffix.lower() in (".diff", ".patch")]
        chosen = [(path, None) for path in named if path.parent == folder]
    patched, applied = Patched(tree), {series}
    for patch, level in chosen:
        if patched.apply(patch, level):
            applied.add(patch)
        elif "cover-letter" not in patch.name.lower():
            raise Error(f"{patch} is not a unified diff. Write it with `git diff`, in UTF-8.")
    if applied == {series}:
        raise Error(f"{folder} has no .patch or .diff file, and no `series` that names a patch.")
    return patched, [path for path in present if path not in applied]
