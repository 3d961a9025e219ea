"""What can be asked of a project for one variant: its wheel, sdist, plan or workspace."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.variants import Variant
from rules_torch.projects import editable as editables
from rules_torch.projects import export, finish, frontends, plan, sdist
from rules_torch.projects.machine import folder
from rules_torch.projects.passes import Build, Request, Run
from rules_torch.projects.progress import duration
from rules_torch.projects.units import Builder
from rules_torch.projects.workspace import Workspace


class _NamesFolderError(Exception):
    """A build that is not in the fixed folder has written its path into a result."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _publish(file: Path, place: Path) -> Path:
    place.parent.mkdir(parents=True, exist_ok=True)
    staged = place.with_name(f".{place.name}.part")
    try:
        shutil.copyfile(file, staged)
        return staged.replace(place)
    finally:
        staged.unlink(missing_ok=True)


def _savings(run: Run, builder: Builder) -> str:
    units = {each.unit.key: each.unit for each in run.compiled}
    parts = []
    for kind, is_cuda in ("C++", False), ("CUDA", True):
        if keys := {key for key, unit in units.items() if (unit.language == "cu") == is_cuda}:
            parts.append(f"{len(keys & builder.made)} of {len(keys)} {kind} files")
    saved = sum(builder.saved.get(key, 0) for key in units)
    return f"compiled {' and '.join(parts)}" + f"; the cache saved {duration(saved)}" * (saved > 1)


@dataclass(frozen=True)
class Job:
    request: Request
    variant: Variant
    naming: finish.Naming
    workspace: Workspace

    def _build(self, root: Path) -> Build:
        return Build(self.request, self.variant, root, self.workspace)

    def _look_ahead[T](self, use: Callable[[Run, finish.Contents], T], guesses: bool) -> T:
        with folder.take(wait=False) as root:
            run = self._build(root).look_ahead(guesses)
            contents = finish.unpack(run)
            finish.describe(run, contents, self.naming)
            return use(run, contents)

    def plan(self, file: Path) -> list[str]:
        """Write the compiles to a file. Returns the lines of a summary."""
        if file.is_dir():
            raise Error(f"--plan={file} is a folder. Name a file, such as compile_commands.json.")

        def write(run: Run, contents: finish.Contents) -> list[str]:
            staged = run.package.with_name("plan.json")
            staged.write_text(plan.commands(run), encoding="utf-8")
            _publish(staged, file)
            return list(plan.summary(run, contents))

        return self._look_ahead(write, guesses=True)

    def export(self) -> export.Exported:
        return self._look_ahead(partial(export.describe, naming=self.naming), guesses=False)

    def sdist(self) -> Path:
        with folder.take(wait=False) as root:
            own = self._build(root).run("sdist", lambda run: None).package
            ours = sdist.normalize(own, root / "sdist", "dependencies" not in self.naming.static)
            return _publish(ours, self.request.output / own.name)

    def wheel(self, editable: bool = False) -> Path:
        start = time.monotonic()
        try:
            with folder.take(wait=False) as root:
                return self._wheel(root, root != folder.FIXED, editable, start)
        except _NamesFolderError:
            with folder.take(wait=True) as root:
                if root != folder.FIXED:
                    say(f"  note: {folder.FIXED} cannot be used, so the wheel's bytes will vary.")
                return self._wheel(root, False, editable, start)

    def _wheel(self, root: Path, may_move: bool, editable: bool, start: float) -> Path:
        build = self._build(root)

        def check(run: Run) -> None:
            if may_move and run.names_folder:
                raise _NamesFolderError
            if run.pending:  # What is wrong with the wheel shows before the hours of compiling.
                finish.describe(run, finish.unpack(run), self.naming)

        run = build.run("wheel", check)
        contents = finish.unpack(run)
        files = (*contents.files.values(), *contents.metadata.values())
        if may_move and any(bytes(root) in file.read_bytes() for file in files):
            raise _NamesFolderError
        described = finish.describe(run, contents, self.naming)
        wheel = finish.write(run, contents, described)
        keeps_requirements = "dependencies" in self.naming.static
        if editable or keeps_requirements:
            entries = frontends.unpack(wheel)
            entries = editables.place(entries, run, contents.linked) if editable else entries
            frontends.repack(wheel, described, entries, contents, keeps_requirements)
        say(f"  {duration(time.monotonic() - start)}: {_savings(run, build.builder)}")
        return _publish(wheel, self.request.output / wheel.name)
