"""From what the user has named to one task for each wheel. Nothing here runs a project's code."""

from __future__ import annotations

import argparse
import contextlib
import enum
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rules_torch.commands.wheel import options as command_line
from rules_torch.errors import Error
from rules_torch.pins import fetch
from rules_torch.pins.archs import torch_list
from rules_torch.pins.fetch import assemble
from rules_torch.pins.resolve.sdist import OnlyWheelsError
from rules_torch.pins.variants import LOCAL_VERSION, NO_TORCH, Variant
from rules_torch.projects import active, source, table
from rules_torch.projects.finish import Naming
from rules_torch.projects.jobs import say
from rules_torch.projects.passes import Request
from rules_torch.sources import reader
from rules_torch.sources.lock_file import Lock
from rules_torch.sources.spec import Spec


@dataclass(frozen=True)
class Order:
    """A command line of `wheel`, or a manifest's table. Its relative paths start at `here`."""

    options: argparse.Namespace
    here: Path
    patches: Sequence[Path] = ()
    # Adds where it was written to a message.
    error: Callable[[str], Error] = Error

    @contextlib.contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            raise self.error(str(error)) from None

    @functools.cached_property
    def specs(self) -> dict[Spec, list[str]]:
        """Each project, with the Pythons for which its marker holds."""
        options = self.options
        with self.located():
            wanted = reader.read(options.sources, options.files, self.here)
        pythons = command_line.words("--python", options.python)
        if not pythons and any(each.marker for each in (*wanted.specs, *wanted.constraints)):
            pythons = [active.find(options.interpreter).python]
        found: dict[Spec, list[str]] = {}
        # With no marker, any Python selects the same.
        for python in pythons or ["3"]:
            for spec in wanted.select(python, options.platform):
                found.setdefault(spec, []).extend([python] * bool(pythons))
        return found


class State(enum.StrEnum):
    BUILT = "built"
    REUSED = "reused"
    LEFT_OUT = "left out"
    FAILED = "failed"


@dataclass
class Row:
    """A line of the final table. `state` is None until it has ended."""

    label: str
    spec: Spec | None = None
    variant: Variant | None = None
    state: State | None = None
    detail: str = ""
    log: Path | None = None
    wheel: Path | None = None

    def __str__(self) -> str:
        return f"{self.label} for {self.variant}" if self.variant else self.label


@dataclass(frozen=True, eq=False)
class Task:
    """`name` is the project's, if that is known before its build."""

    row: Row
    spec: Spec
    name: str
    variant: Variant
    request: Request
    naming: Naming
    bazel_flags: Sequence[str]


@dataclass
class Plan:
    """A set passes over what has nothing to compile, where one project alone is refused."""

    is_set: bool
    keep_going: bool
    rows: list[Row] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    _reasons: set[str] = field(default_factory=set)

    def end(self, row: Row, state: State, why: object) -> None:
        """For a wheel that there will not be. Raises a failure that is not to be gone on from."""
        row.state, row.detail = state, str(why)
        if not self.is_set and not (self.keep_going and state is State.FAILED):
            raise Error(row.detail)
        if state is State.FAILED and not self.keep_going:
            raise Error(f"{row}: {why}\nTo build the rest all the same, add --keep-going.")
        say(f"{'error' if state is State.FAILED else 'Left out'}: {row}: {why}")

    def leave_out(self, why: str) -> None:
        """For a combination that does not exist."""
        if why not in self._reasons:
            self._reasons.add(why)
            self.rows.append(Row("", state=State.LEFT_OUT, detail=why))
            say(f"Left out: {why}.")

    def show(self) -> None:
        bundles = {each.name: each for task in self.tasks for each in task.variant.bundles()}
        absent = [bundle for bundle in bundles.values() if not fetch.tree_path(bundle).is_dir()]
        size = sum(map(assemble.to_download, absent))
        download = f"about {size / 1e9:.1f} GB" if size > 5e7 else "little or nothing"
        say(f"{len(self.tasks)} to build, with {download} to download:")
        for task in self.tasks:
            archs = task.variant.archs
            say(f"  {self.title(task)}" + (f", for {torch_list(archs)}" if archs else ""))

    def title(self, task: Task) -> str:
        return str(task.row if self.is_set else task.variant)


def _check_names(chosen: Sequence[Variant], template: str) -> None:
    """Refuse a local version that would give two of the wheels one name."""
    names: dict[tuple[str, ...], Variant] = {}
    for each in chosen:
        name = (each.python, each.fill(template, "--local-version"))
        if names.setdefault(name, each) is not each:
            raise Error(
                f"--local-version={template} gives one name to the wheels for {names[name]} and "
                f"for {each}. Put {{cuda}} and {{torch_version}} in it, or build them separately."
            )


class _Reader:
    """Adds an order's tasks to a plan. What is wrong with the order itself shows at once."""

    def __init__(self, order: Order, plan: Plan) -> None:
        self._order, self._plan, options = order, plan, order.options
        self._chosen: dict[str, list[Variant]] = {}
        with order.located():
            self._variables = command_line.variables(options.env)
            self._settings = command_line.settings(options.config_setting)
            if options.torch is not None and options.python is not None:
                self._variants(options)

    def _variants(self, options: argparse.Namespace) -> list[Variant]:
        if repr(options) not in self._chosen:
            self._chosen[repr(options)], left_out = command_line.chosen(options)
            for why in left_out:
                self._plan.leave_out(why)
        return self._chosen[repr(options)]

    def read(self, lock: Lock, scratch: Path, output: Path) -> None:
        for number, (spec, pythons) in enumerate(self._order.specs.items()):
            row = Row(spec.label, spec)
            try:
                found = lock.source(spec, pythons)
                project = source.prepare(found, self._order.patches, scratch / str(number), output)
                tasks = list(self._tasks(spec, pythons, project, output))
            except Error as error:
                self._plan.rows.append(row)
                is_built = isinstance(error, OnlyWheelsError)
                self._plan.end(row, State.LEFT_OUT if is_built else State.FAILED, error)
            else:
                self._plan.tasks += tasks
                self._plan.rows += (task.row for task in tasks)

    def _tasks(
        self, spec: Spec, pythons: Sequence[str], project: Path, output: Path
    ) -> Iterator[Task]:
        described = table.read(project, may_be_pure=self._plan.is_set)
        typed = self._order.options
        static = described.static if typed.interpreter else frozenset()
        if typed.local_version and "version" in static:
            raise Error(
                f"-C local-version={typed.local_version} would change a version that "
                "pyproject.toml or the sdist fixes, which no build backend may do. Build with "
                "`rules-torch wheel`."
            )
        options = command_line.with_defaults(typed, described.options)
        if (project / "torch/__init__.py").is_file():
            if command_line.words("--torch", options.torch) not in ([], [NO_TORCH.name]):
                raise Error(
                    f"the project is PyTorch itself, which cannot be built against torch "
                    f"{options.torch}. Write --torch={NO_TORCH.name}, and choose a --cuda."
                )
            options.torch = NO_TORCH.name
        chosen = [v for v in self._variants(options) if not typed.python or v.python in pythons]
        local = LOCAL_VERSION if options.local_version is None else options.local_version
        naming = Naming(local, options.torch_requirement or "", static)
        if not options.sdist:
            _check_names(chosen, local)
        settings: Mapping[str, str | list[str]] = {**self._settings, **spec.settings}
        request = Request(
            project,
            described,
            output,
            self._variables,
            options.requires,
            settings,
            options.cxx_flag,
            options.nvcc_flag,
            options.verbose,
        )
        name = source.name_of(project) or spec.name
        for variant in chosen:
            row = Row(name or spec.label, spec, variant)
            yield Task(row, spec, name, variant, request, naming, options.bazel_flags)


def plan(
    orders: Sequence[Order], lock: Lock, scratch: Path, output: Path, keep_going: bool
) -> Plan:
    """`scratch` gets the sources. The wheels in `output` are no part of any."""
    is_set = sum(len(order.specs) for order in orders) > 1 or any(o.options.files for o in orders)
    made = Plan(is_set, keep_going)
    readers = [_Reader(order, made) for order in orders]
    if not any(order.specs for order in orders):
        named = ", ".join(each for o in orders for each in (*o.options.sources, *o.options.files))
        raise Error(f"there is no project for these Pythons in {named}. Add one, or check markers.")
    for number, each in enumerate(readers):
        each.read(lock, scratch / str(number), output)
    return made
