"""Runs a project's build until one run has had the real result of every call.

A first run looks ahead: each long compile gets a placeholder at once, so the run shows all of them,
however few the build would start at a time. Bazel builds them together. The next run starts from a
clean copy and gets the objects. A run that was handed a placeholder never gives the wheel.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins.archs import Arch, torch_list
from rules_torch.pins.variants import NO_TORCH, Variant
from rules_torch.projects import failures, given
from rules_torch.projects.calls import archs, placeholders, server
from rules_torch.projects.calls.answers import Answers
from rules_torch.projects.calls.compiles import Compiled, Mode
from rules_torch.projects.calls.context import Context
from rules_torch.projects.calls.links import Linked
from rules_torch.projects.calls.policy import Policy, needs_torch
from rules_torch.projects.calls.reads import Index
from rules_torch.projects.copies import Copy
from rules_torch.projects.hooks import Backend, BackendFailedError
from rules_torch.projects.machine import cmake, cuda, layout, packages, toolchain
from rules_torch.projects.machine.layout import Machine
from rules_torch.projects.needs import LackingError, Needs
from rules_torch.projects.table import SETUPTOOLS, Table
from rules_torch.projects.units import Builder
from rules_torch.projects.workspace import Workspace

# A build that runs one of its own programs after another is not looked ahead of for ever.
_MOST_LOOKS = 12


@dataclass(frozen=True)
class Request:
    """What the user has asked for, whatever the variant. `settings` are for the backend."""

    project: Path
    table: Table
    output: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    requires: Sequence[str] = ()
    settings: Mapping[str, str | list[str]] = field(default_factory=dict)
    cxx_flags: Sequence[str] = ()
    nvcc_flags: Sequence[str] = ()
    verbose: bool = False
    resolve: packages.Resolve = pip_environments.resolve


@dataclass(frozen=True)
class Run:
    """A run that has reached its end. `package` is what the backend wrote."""

    machine: Machine
    copy: Copy
    package: Path
    compiled: Sequence[Compiled]
    linked: Sequence[Linked]
    # The compiles that have got a placeholder.
    pending: Mapping[str, Compiled]
    imports_torch: bool

    @property
    def as_used(self) -> Machine:
        """The machine without a torch that was only assumed, and that nothing has touched."""
        steps = [*(each.step for each in self.compiled), *(each.step for each in self.linked)]
        typed = (option for step in steps for option in step.options)
        if needs_torch(self.machine.variant, self.imports_torch, typed):
            return self.machine
        return replace(self.machine, variant=replace(self.machine.variant, torch=NO_TORCH))

    @property
    def codes(self) -> list[Arch]:
        return sorted({Arch.named(code) for each in self.compiled for code in each.unit.codes})

    @property
    def names_folder(self) -> bool:
        """Whether its results depend on the folder that it ran in."""
        texts = (each.text.names_folder for each in self.compiled)
        return any(texts) or any(each.names_folder for each in self.linked)


class Build:
    """The runs for one variant, in the folder `root`."""

    def __init__(
        self, request: Request, variant: Variant, root: Path, workspace: Workspace
    ) -> None:
        self._request, self._variant, self._workspace = request, variant, workspace
        self._toolchain = toolchain.lay_out(root, variant, workspace)
        self.builder = Builder(workspace, variant, self._toolchain)
        self._copy = Copy(request.project, root, request.output)
        script = request.project / "setup.py"
        text = script.read_bytes() if script.is_file() else b""
        self._needs = Needs(
            requires=frozenset([*request.table.build_requires, *request.requires]),
            libraries=cuda.named_in(text, cuda.on_demand(variant)),
        )
        # setuptools runs all of setup.py to tell them, so it is asked only if there may be some.
        configuration = request.project / "setup.cfg"
        text += configuration.read_bytes() if configuration.is_file() else b""
        self._asks_for_requirements = (
            request.table.backend != SETUPTOOLS or b"setup_requires" in text
        )
        lists = ((k, [v] if isinstance(v, str) else v) for k, v in request.settings.items())
        settings = [(key, value) for key, values in lists for value in values]
        self._asked = [*request.variables.items(), *settings]
        self._given = given.folders(self._asked)
        self._forced: Sequence[Arch] = ()
        self._notes: set[str] = set()

    def go_on_from(self, earlier: Build) -> None:
        """Take over what the same build has found out, maybe in another folder."""
        for name in ("builder", "_needs", "_asks_for_requirements", "_forced", "_notes"):
            setattr(self, name, getattr(earlier, name))

    def _note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            print(f"  note: {text}.", file=sys.stderr, flush=True)

    def _prepare(self, mode: Mode) -> tuple[Machine, Answers]:
        request, copy, variant = self._request, self._copy, self._variant
        copy.refresh(self._needs.paths)
        told = {
            "beside": [
                str(each)
                for each in copy.linked
                if not any(path.is_relative_to(each) for path in self._given)
            ],
            "modules": request.table.extensions(copy.project, bool(variant.toolkit)),
        }
        machine = layout.lay_out(
            self._toolchain, variant, self._needs, request.variables, told, request.resolve
        )
        cmake.lay_out(machine.root, self._asked)
        folders = [copy.top, *map(copy.place, self._needs.paths)]
        folders += [machine.root / name for name in layout.WRITABLE]
        index = Index(machine.root, folders)
        context = Context(machine, copy, index, self.builder.results, self._given)
        policy = Policy(
            self._note,
            context.is_ours,
            machine.cuda_home,
            variant.archs,
            machine.default_archs,
            self._forced,
            request.cxx_flags,
            request.nvcc_flags,
            variant.torch.bundle.facts["cxx11_abi"],
            machine.oldest_standard,
            machine.twins.option,
            machine.offered_archs,
        )
        return machine, Answers(context, policy, self.builder, mode)

    def _call_backend(self, machine: Machine, answers: Answers, kind: str) -> Path:
        request, folder = self._request, machine.root / "dist"
        log, project = self._workspace.log, self._copy.project
        backend = Backend(machine, project, request.table, log, request.verbose, answers.ended)
        try:
            with server.serve(machine.root, answers):
                if self._asks_for_requirements:
                    wanted = backend.call(f"get_requires_for_build_{kind}", request.settings)
                    self._asks_for_requirements = False
                    lacking = packages.unmet(wanted, machine.packages, self._variant)
                    raise LackingError(Needs(requires=frozenset(map(str, lacking))))
                return folder / str(backend.call(f"build_{kind}", str(folder), request.settings))
        finally:
            if answers.reason:
                raise answers.reason from None

    def _attempt(self, mode: Mode, kind: str) -> tuple[Answers, Run | BackendFailedError]:
        """One run, which is repeated until it has all that it asks for."""
        while True:
            try:
                machine, answers = self._prepare(mode)
                package = self._call_backend(machine, answers, kind)
            except LackingError as lacking:
                if lacking.needs != Needs() and self._needs | lacking.needs == self._needs:
                    raise Error(f"the build asks again for what it has: {lacking.needs}") from None
                self._needs |= lacking.needs
            except BackendFailedError as failed:
                return answers, failed
            else:
                calls = answers.compiler.done, answers.linker.done, answers.compiler.pending
                run = Run(machine, self._copy, package, *calls, answers.context.imports_torch)
                if (failure := answers.failure) and failure.is_real and not run.compiled:
                    # The project puts up with it, but its wheel would pass for pure Python.
                    return answers, BackendFailedError(os.fsdecode(failure.reply.errors))
                if not self._is_short_of_archs(run):
                    return answers, run

    def _is_short_of_archs(self, run: Run) -> bool:
        """Files are first compiled for no architecture before the oldest that they name."""
        lacking = archs.unserved(self._variant.archs, run.codes) if run.codes else []
        if lacking and self._forced:
            raise Error(
                f"--archs has {torch_list(lacking)}, and the project's code runs only on "
                f"{torch_list(run.codes)}. Choose among these."
            )
        self._forced = lacking or self._forced
        return bool(lacking)

    def _to_the_end(self, mode: Mode, kind: str) -> Run:
        """A run that has succeeded and loaded no placeholder. What it does load is built first."""
        looks = 0
        while True:
            answers, outcome = self._attempt(mode, kind)
            pending, failure = answers.compiler.pending, answers.failure
            loaded = placeholders.keys_in([placeholders.log(self._toolchain.root)])
            if isinstance(outcome, Run):
                if not loaded:
                    return outcome
            elif not loaded and (mode.guesses or not pending or (failure and failure.is_real)):
                said = os.fsdecode(failure.reply.errors) if failure else ""
                raise failures.explain(outcome.said, said, self._workspace.log, self._copy.top)
            wanted = [each for key, each in pending.items() if key in (loaded or pending)]
            if guessed := [each.unit.key for each in wanted if each.guessed]:
                mode = replace(mode, exact=[*mode.exact, *guessed])
            else:
                self.builder.build(each.unit for each in wanted)
                looks += 1
                mode = replace(mode, looks_ahead=mode.looks_ahead and looks < _MOST_LOOKS)

    def look_ahead(self, guesses: bool) -> Run:
        return self._to_the_end(Mode(guesses=guesses), "wheel")

    def run(self, kind: str, check: Callable[[Run], None], looks_ahead: bool = True) -> Run:
        """Build a `wheel` or an `sdist`. `check` sees each run before its compiles are started."""
        while True:
            run = self._to_the_end(Mode(looks_ahead), kind)
            check(run)
            if not run.pending:
                return run
            # After a failure the build may take another way, and that too is looked ahead of.
            looks_ahead = not self.builder.build(each.unit for each in run.pending.values())
