"""Hands each message of a build to what answers it."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.projects.calls import steps
from rules_torch.projects.calls.compiles import Compiler, Mode
from rules_torch.projects.calls.context import Context, FailedError
from rules_torch.projects.calls.links import Linker
from rules_torch.projects.calls.options import Kind, render, values
from rules_torch.projects.calls.policy import ASK_FOR_ARCHS, Policy
from rules_torch.projects.calls.results import digest
from rules_torch.projects.calls.steps import Call, Compile, Link, Reply, Step
from rules_torch.projects.calls.tools import FROM_NVCC
from rules_torch.projects.machine import packages
from rules_torch.projects.needs import LackingError, Needs
from rules_torch.projects.units import Builder

_MISSING = re.compile(rb"fatal error: \S+: No such file|unable to find library \S+|cannot open \S+")
_STOPS_BEFORE_LINKING = ("-E", "-M", "-MM", "-S", "-c", "-fsyntax-only")


@dataclass(frozen=True)
class Failure:
    """`is_real`: it is no test that a build makes of its compiler, and no placeholder's fault."""

    reply: Reply
    is_real: bool


class Answers:
    """`ended` is set, with `reason`, when the run cannot go on."""

    def __init__(self, context: Context, policy: Policy, builder: Builder, mode: Mode) -> None:
        self.context, self._policy, self._machine = context, policy, context.machine
        self.compiler = Compiler(context, policy, builder, mode)
        self.linker = Linker(context, policy, self.compiler)
        self.ended = threading.Event()
        self.reason: Exception | None = None
        # The first real one, else the last call's.
        self.failure: Failure | None = None
        self._lock = threading.Lock()

    def __call__(self, message: Any, stdin: int) -> Reply:
        what, words, *_ = message
        try:
            if not self.ended.is_set():
                if what != "call":
                    return self._request(what, words)
                return self.call(Call.sent(message, stdin))
        except Exception as error:  # The main thread raises it.
            with self._lock:
                self.reason = self.reason or error
            self.ended.set()
        return Reply(1)

    def _request(self, what: str, words: Sequence[str]) -> Reply:
        if what == "gpu":
            raise Error(f"the project asks which GPU is present. {ASK_FOR_ARCHS}")
        if what == "torch":
            self._policy.note(
                f"the build uses {words[0]}, so it needs all of torch: some gigabytes"
            )
            raise LackingError(Needs(real_torch=True))
        if what == "imports torch":
            self.context.imports_torch = True
        elif what == "note":
            self._policy.note(words[0])
        elif what == "path":
            self.context.want_copy(Path(words[0]))
        elif lacking := packages.unmet(words, self._machine.packages, self._machine.variant):
            raise LackingError(Needs(requires=frozenset(map(str, lacking))))
        return Reply()

    def call(self, call: Call) -> Reply:
        if call.is_for_build_system:
            self.context.want_libraries()  # It looks for them by their files.
        self.context.want_copy(call.cwd)
        policy = (
            replace(self._policy, cxx_flags=()) if FROM_NVCC in call.variables else self._policy
        )
        root = str(self._machine.root)
        words = [word.replace(root, "") for word in (str(call.cwd), *call.arguments)]
        scratch = self._machine.scratch / "tmp" / digest(words)[:16]
        said = Reply()
        for step in steps.read(call, policy.read(call), scratch):
            earlier = self.failure
            try:
                reply = self._step(step, scratch)
            except FailedError as failed:
                reply = failed.reply
            except OSError as error:
                if not isinstance(error, FileNotFoundError | IsADirectoryError):
                    raise
                reply = Reply(1, errors=os.fsencode(f"{call.program}: error: {error}\n"))
            said = Reply(reply.status, said.output + reply.output, said.errors + reply.errors)
            self._note(step, reply, earlier)
            if reply.status:
                self.context.want_libraries(b" ".join(_MISSING.findall(reply.errors)))
                break
        return said

    def _note(self, step: Step, reply: Reply, earlier: Failure | None) -> None:
        if isinstance(step, Compile):
            is_real = self.context.copy.is_original(step.call.cwd / step.source)
        else:
            is_real = isinstance(step, Link) and bool(values(step.options, "-shared"))
            is_real = is_real and not (step.is_nvcc and self.compiler.pending)
        with self._lock:
            # A build that starts a link after a failure has put up with that.
            went_on = isinstance(step, Link) and self.failure is earlier
            if went_on or not (self.failure and self.failure.is_real):
                self.failure = Failure(reply, is_real) if reply.status else None

    def _step(self, step: Step, scratch: Path) -> Reply:
        if isinstance(step, Compile | Link):
            self.context.want_copy(step.output.parent)
            if step.output.parent == scratch:
                scratch.mkdir(exist_ok=True)
        if isinstance(step, Compile):
            return self.compiler.compile(step)
        if isinstance(step, Link):
            return self.linker.link(step)
        outputs = values(step.options, "-o")
        if outputs and outputs[-1].endswith(".gch"):
            # Preprocessing reads the header itself, so nothing would use a precompiled one.
            (step.call.cwd / outputs[-1]).write_bytes(b"")
            return Reply()
        has_input = any(option.kind is Kind.INPUT for option in step.options)
        is_for_linker = has_input or values(step.options, "-Wl,", "-Xlinker")
        if step.is_nvcc or not is_for_linker or values(step.options, *_STOPS_BEFORE_LINKING):
            return self.context.tools.whole(step.call, render(step.options))
        # `-x` must not reach the libraries that come after the sources.
        words = self.linker.words([*step.options, *steps.NO_LANGUAGE])
        return self.context.tools.whole(step.call, words)
