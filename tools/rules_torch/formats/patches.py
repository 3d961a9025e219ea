"""Applies a folder of patches in memory, so that no source file is ever opened for writing."""

from __future__ import annotations

import codecs
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rules_torch.errors import Error

MOST_MEGABYTES = 64

_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_NAME = re.compile(rb'"((?:\\.|[^"\\])*)"|[^\t\r\n]+?(?=\t| +\d{4}-\d\d-\d\d |\s*$)')
_MOVE = re.compile(rb"(rename|copy) (from|to) ")
_UNSUPPORTED = re.compile(rb"GIT binary patch|Binary files |(new file|new) mode 120000")
_NOTHING = "/dev/null"


@dataclass
class _Hunk:
    line: int
    # Each line with its sign: a space, `-` or `+`.
    lines: list[tuple[bytes, bytes]]


@dataclass
class _Change:
    old: str
    new: str
    move: str = ""
    hunks: list[_Hunk] = field(default_factory=list)


def _name(text: bytes) -> str:
    match = _NAME.match(text)
    if match and match[1] is not None:
        return os.fsdecode(codecs.escape_decode(match[1])[0])
    return os.fsdecode(match[0]) if match else ""


def _hunk(lines: list[bytes], start: int, patch: Path) -> tuple[_Hunk, int]:
    """Read the hunk at `start` by its counts. Return it, and the index of the line after it."""
    match = _HUNK.match(lines[start])
    if not match:
        raise Error(f"{patch}:{start + 1} is no hunk's header. Write the patch with `git diff`.")
    old, new = int(match[2] or 1), int(match[3] or 1)
    hunk, index = _Hunk(int(match[1]) - bool(old), []), start + 1
    while old or new or (lines[index:] and lines[index].startswith(b"\\")):
        line = lines[index] if index < len(lines) else b"?"
        # Editors strip the space from an empty line of context.
        sign, text = (b" ", line) if not line.strip(b"\r\n") else (line[:1], line[1:])
        old, new = old - (sign in b" -"), new - (sign in b" +")
        if sign not in b" -+\\" or min(old, new) < 0:
            raise Error(f"{patch}:{start + 1}: the hunk is not as long as it says. Write it again.")
        if sign == b"\\":
            hunk.lines[-1:] = [(each, last.rstrip(b"\r\n")) for each, last in hunk.lines[-1:]]
        else:
            hunk.lines.append((sign, text if text.endswith(b"\n") else text + b"\n"))
        index += 1
    return hunk, index


def _git_header(lines: list[bytes], patch: Path) -> _Change:
    """Read a change that may have no hunk: a move, or an empty file."""
    words = lines[0].removeprefix(b"diff --git ").rstrip()
    change = _Change(_name(words[: len(words) // 2]), _name(words[len(words) // 2 + 1 :]))
    prefix = "/" if words.lstrip(b'"')[1:2] == b"/" else ""
    for line in lines[1:]:
        if _UNSUPPORTED.match(line):
            raise Error(f"{patch} changes a binary file or a link. Build from your own tree.")
        if line.startswith((b"--- ", b"diff ", b"-- ")):
            break
        if line.startswith(b"new file"):
            change.old = _NOTHING
        elif line.startswith(b"deleted file"):
            change.new = _NOTHING
        elif move := _MOVE.match(line):
            change.move = move[1].decode()
            name = "a" * len(prefix) + prefix + _name(line[move.end() :])
            setattr(change, "old" if move[2] == b"from" else "new", name)
    return change


def _changes(patch: Path) -> list[_Change]:
    if patch.stat().st_size > MOST_MEGABYTES * 1e6:
        raise Error(f"{patch} is over {MOST_MEGABYTES} MB. Build from your own tree instead.")
    lines = patch.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    changes: list[_Change] = []
    index, after_git_header = 0, False
    while index < len(lines):
        if lines[index].startswith(b"diff --git "):
            changes.append(_git_header(lines[index : index + 8], patch))
            after_git_header = True
        elif [line[:4] for line in lines[index : index + 3]] == [b"--- ", b"+++ ", b"@@ -"]:
            move = changes.pop().move if after_git_header else ""
            changes.append(_Change(_name(lines[index][4:]), _name(lines[index + 1][4:]), move))
            index, after_git_header = index + 2, False
            while index < len(lines) and lines[index].startswith(b"@@ -"):
                hunk, index = _hunk(lines, index, patch)
                changes[-1].hunks.append(hunk)
            continue
        elif lines[index].startswith(b"@@ -") and changes:
            raise Error(f"{patch}:{index + 1}: the hunk before this one is longer than it says.")
        index += 1
    return changes


def _apply(content: bytes, hunks: list[_Hunk], where: str) -> bytes:
    """Each hunk must match exactly, apart from line endings, as near to its place as it can."""
    lines = content.splitlines(keepends=True)
    bare = [line.rstrip(b"\r\n") for line in lines]
    ending = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    result, done, shift = [], 0, 0
    for hunk in hunks:
        wanted = [text.rstrip(b"\r\n") for sign, text in hunk.lines if sign != b"+"]
        places = range(done, len(lines) - len(wanted) + 1)
        fitting = [place for place in places if bare[place : place + len(wanted)] == wanted]
        if not fitting:
            raise Error(f"{where} has not the text that is expected at line {hunk.line + 1}.")
        start = min(fitting, key=lambda place: abs(place - hunk.line - shift))
        result += lines[done:start]
        done, shift = start, start - hunk.line
        for sign, text in hunk.lines:
            if sign == b"+":
                result.append(text.rstrip(b"\r\n") + ending * text.endswith(b"\n"))
            else:
                result += [lines[done]] * (sign == b" ")
                done += 1
    return b"".join(result + lines[done:])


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
        is_new = bool(change.hunks) and all(s == b"+" for s, _ in change.hunks[0].lines)
        if old and not self._has(old):
            return ("", new) if is_new and change.hunks[0].line == 0 else None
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
