"""The copy of the source that a build runs in. Every run starts from a clean one.

The project is copied, and so is the rest of its repository or sdist. Whatever else lies around it
is only linked, until the build is seen to use it.
"""

from __future__ import annotations

import codecs
import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import scratch
from rules_torch.pins.fetch import store
from rules_torch.projects import repository
from rules_torch.projects.machine.programs import EPOCH

MOST_GIGABYTES = 4
_LEFT_BY_BUILDS = re.compile(r".*/(build/(bdist|lib|scripts|temp)([.-][^/]*)?|__pycache__)")
_BINARY = re.compile(r".*\.(a|o|so)")
# Their readers fail on a byte order mark.
_SETTINGS = ("pyproject.toml", "setup.cfg")


def _is_no_source(path: Path) -> bool:
    if path.is_symlink():
        return path.name.startswith("bazel-")
    if not path.is_dir():
        return not path.is_file() or path.name == "CMakeCache.txt"
    marks = [
        "pyvenv.cfg",
        "conda-meta",
        *["CMakeCache.txt"] * (not (path / "CMakeLists.txt").exists()),
    ]
    return bool(_LEFT_BY_BUILDS.fullmatch(str(path))) or any((path / m).exists() for m in marks)


class Copy:
    """`origin` is the user's folder that `top` stands for. `output` is where wheels go."""

    def __init__(self, project: Path, root: Path, output: Path) -> None:
        self._root, self._output, self._own = root, output, project
        self._repository, self._store = repository.find(project), store.home().resolve()
        in_sdist = (each for each in (project, *project.parents) if (each / "PKG-INFO").is_file())
        self.origin = self._repository.top if self._repository else next(in_sdist, project)
        self.top = root / "src" / "1" / "2" / "project"
        self.project = self.top / project.relative_to(self.origin)
        self._wanted: Collection[Path] | None = None
        # By its place in the copy: the user's file or folder, or a link's text.
        self._entries: dict[Path, Path | str] = {}
        self._copied: dict[Path, int] = {}
        # The user's paths that are only linked, by their real paths.
        self.linked: dict[Path, Path] = {}
        self._checkouts: dict[Path, Path] = {}

    def place(self, path: Path) -> Path:
        """Where one of the user's paths is in the copy."""
        return Path(os.path.normpath(self.top / os.path.relpath(path, self.origin)))

    def beside(self, path: Path) -> Path | None:
        """The linked file or folder that one of the user's paths lies in."""
        return next(filter(None, map(self.linked.get, (path, *path.parents))), None)

    def is_original(self, path: Path) -> bool:
        place = Path(os.path.normpath(path))
        return place.is_file() and self._copied.get(place) == place.lstat().st_ctime_ns

    def originals(self) -> Iterator[Path]:
        return (
            each for each in self._entries.values() if isinstance(each, Path) and each.is_file()
        )

    def _whole(self, path: Path, place: Path, above: tuple[Path, ...] = ()) -> None:
        if path.name == ".git":
            self._checkouts[place.parent] = path.parent.resolve()
            return
        if _is_no_source(path) or (path.parent == self._output and path.suffix == ".whl"):
            return
        if path.is_symlink():
            real, text = Path(os.path.realpath(path)), os.readlink(path)
            if real.is_relative_to(self.origin) or not real.exists():
                reached = Path(os.path.normpath(place.parent / text))
                is_kept = reached.is_relative_to(self.top) or not real.exists()
                self._entries[place] = (
                    text if is_kept else os.path.relpath(self.place(real), place.parent)
                )
                return
            # A link to a folder above it would never end.
            if any(each.is_relative_to(real) for each in (self.origin, *above)):
                return
            path, above = real, (*above, real)
        if path == self._root:
            return
        self._entries[place] = path
        for inner in sorted(path.iterdir()) if path.is_dir() else ():
            self._whole(inner, place / inner.name, above)

    def _around(self, folder: Path, place: Path, copied: set[Path], entered: set[Path]) -> None:
        self._entries[place] = folder
        try:
            paths = sorted(folder.iterdir())
        except PermissionError:
            paths = [each for each in entered | copied if each.parent == folder]
        for path in paths:
            inner = place / path.name
            if inner in self._entries:
                continue
            if path in copied or (path.name == ".git" and folder.is_relative_to(self.origin)):
                self._whole(path, inner)
            elif path in entered:
                self._around(path, inner, copied, entered)
            elif path.name != ".git" and not self._holds_ours(path):
                self._entries[inner] = str(path)
                self.linked.setdefault(Path(os.path.realpath(path)), path)

    def _holds_ours(self, path: Path) -> bool:
        real = os.path.realpath(path)
        return any(each.is_relative_to(real) for each in (self._root, self._store, self.origin))

    def _list(self, wanted: Collection[Path]) -> None:
        self._entries, self.linked, self._checkouts = {}, {}, {}
        tracked = self._repository.tracked if self._repository else {self.origin}
        copied = {self._own, *wanted, *tracked}
        entered = {parent for path in copied for parent in path.parents}
        if self.origin in copied:
            self._whole(self.origin, self.top)
        else:
            self._around(self.origin, self.top, copied, entered)
        inner, place = self.origin, self.top
        for _ in range(2):
            self._entries.setdefault(place.with_name(inner.name or place.name), place.name)
            inner, place = inner.parent, place.parent
            self._entries[place] = inner
            if inner != inner.parent:  # The root folder holds the machine's own files.
                self._around(inner, place, copied, set())
        size = sum(file.stat().st_size for file in self.originals())
        if size > MOST_GIGABYTES * 1e9:
            raise Error(
                f"the source in {self.origin} is over {MOST_GIGABYTES} GB. Build from its sdist, "
                "or move its large files away."
            )

    def refresh(self, wanted: Collection[Path]) -> None:
        """Undo all that a run has changed. `wanted` are linked paths that are to be copied."""
        if wanted != self._wanted:
            self._list(wanted)
            self._wanted = wanted
        (self._root / "src").mkdir(exist_ok=True)
        self._clean(self._root / "src")
        for place, entry in sorted(self._entries.items(), key=lambda item: len(item[0].parts)):
            if isinstance(entry, str):
                place.symlink_to(entry)
            elif entry.is_dir():
                place.mkdir(exist_ok=True)
            elif place not in self._copied or not place.exists():
                _copy_file(entry, place)
                self._copied[place] = place.lstat().st_ctime_ns
        for place, folder in self._checkouts.items():
            repository.copy(folder, place)

    def _clean(self, folder: Path) -> None:
        folder.chmod(0o755)
        for entry in list(os.scandir(folder)):
            place, wanted = Path(entry), self._entries.get(Path(entry))
            if not entry.is_dir(follow_symlinks=False):
                if self._copied.get(place) != entry.stat(follow_symlinks=False).st_ctime_ns:
                    place.unlink()
            elif isinstance(wanted, Path) and wanted.is_dir():
                self._clean(place)
            else:
                scratch.remove(place)


def _copy_file(source: Path, place: Path) -> None:
    status = source.stat()
    if source.name in _SETTINGS:
        place.write_bytes(source.read_bytes().removeprefix(codecs.BOM_UTF8))
    else:
        shutil.copyfile(source, place)
    place.chmod(0o755 if status.st_mode & 0o100 else 0o644)
    # What another compiler has left must not pass for up to date.
    age = EPOCH * 10**9 if _BINARY.fullmatch(source.name) else status.st_mtime_ns
    os.utime(place, ns=(age, age))
