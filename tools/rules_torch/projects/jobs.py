"""What can be asked of a project for one variant: its wheel, sdist, plan or workspace."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rules_torch.actions.package.description import Description
from rules_torch.errors import Error
from rules_torch.pins.fetch.files import publish
from rules_torch.pins.variants import Variant
from rules_torch.projects import editable as editables
from rules_torch.projects import export, finish, frontends, plan, sdist
from rules_torch.projects.machine import folder
from rules_torch.projects.passes import Build, Request, Run
from rules_torch.projects.progress import duration
from rules_torch.projects.units import Builder, Unit
from rules_torch.projects.workspace import Workspace


class _NamesFolderError(Exception):
    """A build that is not in the fixed folder has written its path into a result."""


class _DeferredError(Exception):
    """A run has shown its long compiles."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _savings(units: Mapping[str, Unit], builder: Builder) -> str:
    parts = []
    for kind, is_cuda in ("C++", False), ("CUDA", True):
        if keys := {key for key, unit in units.items() if (unit.language == "cu") == is_cuda}:
            parts.append(f"{len(keys & builder.made)} of {len(keys)} {kind} files")
    saved = sum(builder.saved.get(key, 0) for key in units)
    return f"compiled {' and '.join(parts)}" + f"; the cache saved {duration(saved)}" * (saved > 1)


@dataclass
class Job:
    """`on_name` is told the wheel's file name before its long compiles, and may refuse it."""

    request: Request
    variant: Variant
    naming: finish.Naming
    workspace: Workspace
    on_name: Callable[[str], None]

    def __post_init__(self) -> None:
        # The project's own wheel, if it has turned out to compile nothing.
        self.pure: Path | None = None
        self._earlier: Build | None = None
        self._units: Mapping[str, Unit] = {}
        self._names_folder = self._is_deferred = False
        self._seconds = 0.0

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
            publish(staged, file)
            return list(plan.summary(run, contents))

        return self._look_ahead(write, guesses=True)

    def export(self) -> export.Exported:
        return self._look_ahead(partial(export.describe, naming=self.naming), guesses=False)

    def sdist(self) -> Path:
        with folder.take(wait=False) as root:
            own = self._build(root).run("sdist", lambda run: None).package
            ours = sdist.normalize(own, root / "sdist", "dependencies" not in self.naming.static)
            return publish(ours, self.request.output / own.name)

    def wheel(self, output: Path, editable: bool = False) -> Path | None:
        """Write it into a folder.

        The first call starts no long compile. If there are some, it returns None, and leaves them
        in `builder.deferred` to be built together with those of other jobs.
        """
        start = time.monotonic()
        try:
            if not self._names_folder:
                with contextlib.suppress(_NamesFolderError), folder.take(wait=False) as root:
                    return self._wheel(root, root != folder.FIXED, output, editable)
            self._names_folder = True
            with folder.take(wait=True) as root:
                if root != folder.FIXED and not self._is_deferred:
                    say(f"  note: {folder.FIXED} cannot be used, so the wheel's bytes will vary.")
                return self._wheel(root, False, output, editable)
        except _DeferredError:
            self._is_deferred = True
            return None
        finally:
            self._seconds += time.monotonic() - start

    @property
    def builder(self) -> Builder:
        assert self._earlier
        return self._earlier.builder

    def savings(self) -> str:
        """What the finished wheel has taken."""
        seconds = self._seconds + self.builder.seconds
        return f"{duration(seconds)}: {_savings(self._units, self.builder)}"

    def _wheel(self, root: Path, may_move: bool, output: Path, editable: bool) -> Path:
        build = self._build(root)
        if self._earlier:
            build.go_on_from(self._earlier)
        self._earlier = build

        def check(run: Run) -> None:
            self._names_folder |= run.names_folder
            if may_move and run.names_folder:
                raise _NamesFolderError
            if run.pending:  # What is wrong with the wheel shows before the hours of compiling.
                self._describe(run, self._unpack(run))
            is_repeatable = root == folder.FIXED or not run.names_folder
            if run.pending and is_repeatable and not self._is_deferred:
                build.builder.deferred = {key: each.unit for key, each in run.pending.items()}
                raise _DeferredError

        # After a failure the build may take another way, and that too is looked ahead of.
        is_foreseen = self._is_deferred and not build.builder.deferred
        run = build.run("wheel", check, looks_ahead=not is_foreseen)
        contents = self._unpack(run)
        files = (*contents.files.values(), *contents.metadata.values())
        if may_move and any(bytes(root) in file.read_bytes() for file in files):
            raise _NamesFolderError
        described = self._describe(run, contents)
        wheel = finish.write(run, contents, described)
        keeps_requirements = "dependencies" in self.naming.static
        if editable or keeps_requirements:
            entries = frontends.unpack(wheel)
            entries = editables.place(entries, run, contents.linked) if editable else entries
            frontends.repack(wheel, described, entries, contents, keeps_requirements)
        self._units = {each.unit.key: each.unit for each in run.compiled}
        return publish(wheel, output / wheel.name)

    def _unpack(self, run: Run) -> finish.Contents:
        try:
            return finish.unpack(run)
        except finish.NothingCompiledError:
            self.pure = publish(run.package, self.workspace.new_folder() / run.package.name)
            raise

    def _describe(self, run: Run, contents: finish.Contents) -> Description:
        described = finish.describe(run, contents, self.naming)
        self.on_name(finish.file_name(described))
        return described
