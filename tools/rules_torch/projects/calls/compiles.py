"""Answers a compile: from the cache, at once if it is small, and else through Bazel."""

from __future__ import annotations

import os
import re
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rules_torch.actions import python_free
from rules_torch.projects.calls import archs, depfiles, placeholders
from rules_torch.projects.calls.context import Context, FailedError
from rules_torch.projects.calls.options import render
from rules_torch.projects.calls.policy import Policy, makes_warnings_errors
from rules_torch.projects.calls.preprocess import Preprocessor, Text
from rules_torch.projects.calls.results import digest
from rules_torch.projects.calls.steps import Compile, Reply
from rules_torch.projects.units import Builder, Unit

# Bazel would take longer over such a file than GCC does. One that includes pybind11 is larger.
_SMALL_BYTES = 1_500_000
_SMALL_CPU_SECONDS = 2
_WHEN_PREPROCESSED = {"c": "cpp-output", "c++": "c++-cpp-output"}


@dataclass(frozen=True)
class Compiled:
    """`text` is that of a like file, if the step was only `guessed`."""

    step: Compile
    unit: Unit
    text: Text
    guessed: bool = False


@dataclass(frozen=True)
class Mode:
    """`guesses`: for a plan, large files that look alike are not all preprocessed, but for those
    with a key in `exact`."""

    looks_ahead: bool = True
    guesses: bool = False
    exact: Collection[str] = ()


class Compiler:
    def __init__(self, context: Context, policy: Policy, builder: Builder, mode: Mode) -> None:
        self._context, self._policy, self._builder, self._mode = context, policy, builder, mode
        self._preprocessor, self._tools = Preprocessor(context), context.tools
        self._lock = threading.Lock()
        self._versions: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._samples: dict[str, Text] = {}
        self.done: list[Compiled] = []
        # Those that have a placeholder, by key.
        self.pending: dict[str, Compiled] = {}

    def compile(self, step: Compile) -> Reply:
        if step.language not in ("c", "c++", "cu") or (step.is_nvcc and step.language != "cu"):
            return self._whole(step)
        compiled, content = self._object(step, may_borrow=True)
        if compiled.text.embeds_files:
            return self._whole(step)
        if content and compiled.text.borrows_python and self._uses_python(content):
            compiled, content = self._object(step, may_borrow=False)
        self.done.append(compiled)
        step.output.unlink(missing_ok=True) if step.output.is_file() else None
        if content is None:
            self.pending[compiled.unit.key] = compiled
            placeholders.write([compiled.unit.key], step.output, self._context)
        else:
            step.output.write_bytes(content)
        root = self._context.machine.root
        reads = [step.source] if compiled.guessed else [str(root / n) for n in compiled.text.reads]
        depfiles.write(step, reads)
        return Reply(errors=os.fsencode(compiled.text.warnings))

    def _whole(self, step: Compile, output: Path | None = None) -> Reply:
        words = [*render(step.options), *["-rdc=true"] * step.rdc, "-x", step.language]
        return self._tools.whole(
            step.call, [*words, "-c", step.source, "-o", str(output or step.output)]
        )

    def _uses_python(self, content: bytes) -> bool:
        with tempfile.NamedTemporaryFile(dir=self._context.machine.scratch) as file:
            Path(file.name).write_bytes(content)
            nm = self._context.machine.toolchain.program("nm")
            return bool(python_free.first_use(str(nm), file.name))

    def _unit(self, step: Compile, text: Text) -> Unit:
        flags = [*render(self._policy.for_compile(step.options))]
        flags += self._tools.more_flags(step.language)
        codes = tuple(map(str, archs.named(step.options))) if step.is_nvcc else ()
        arch_list = self._preprocessor.arch_list(step)
        # Only a small file is compiled with these, but they decide whether it fails.
        strict = [str(option) for option in step.options if makes_warnings_errors(option)]
        work = digest(text.digest, step.language, flags, strict, codes, arch_list, step.rdc)
        shown = self._preprocessor.name(os.path.normpath(step.call.cwd / step.source))
        place = (shown, self._preprocessor.name(str(step.output)))
        with self._lock:
            # One path may be compiled several times, with other flags or headers.
            versions = self._versions[place]
            versions += [work] * (work not in versions)
            # Other commands may have compiled other files of that name, for the same link.
            version = work if self._policy.in_place else versions.index(work)
        stem = re.sub(r"\W", "_", Path(shown).stem, flags=re.ASCII)[:80]
        name = f"{stem}-{digest(place, version)[:10]}"
        return Unit(
            # A CUDA file's private symbols are named after it.
            key=digest(self._context.machine.toolchain.key, work, step.is_nvcc and name),
            name=name,
            shown=shown,
            text=text.digest,
            size=text.size,
            language=step.language,
            flags=tuple(flags),
            codes=codes,
            arch_list=arch_list,
            rdc=step.rdc,
            # A file of CUTLASS kernels has taken 5,600 MB.
            memory_mb=6000 if text.has_cutlass else 3000,
        )

    def _guess(self, step: Compile, like: str) -> Compiled | None:
        key = self._preprocessor.command_key(step, may_borrow=True)
        if not self._mode.guesses or like not in self._samples or key in self._mode.exact:
            return None
        unit = self._unit(step, replace(self._samples[like], digest=key))
        return Compiled(step, replace(unit, key=key), self._samples[like], guessed=True)

    def _object(self, step: Compile, may_borrow: bool) -> tuple[Compiled, bytes | None]:
        """The content is None for a placeholder."""
        words = render(o for o in step.options if o.name not in ("-MF", "-MT"))
        like = digest(step.language, os.path.dirname(step.source), words)
        if text := self._preprocessor.recall(step, may_borrow):
            compiled = Compiled(step, self._unit(step, text), text)
            if text.embeds_files or (content := self._builder.result(compiled.unit)):
                return compiled, None if text.embeds_files else content
            if self._builder.is_staged(compiled.unit):
                return compiled, self._later(compiled)
        if (guess := self._guess(step, like)) and os.path.isfile(step.call.cwd / step.source):
            return guess, None
        text, sides = self._preprocessor.run(step, may_borrow)
        compiled = Compiled(step, self._unit(step, text), text)
        if text.embeds_files:
            return compiled, None
        if content := self._builder.result(compiled.unit) or self._at_once(compiled, sides):
            return compiled, content
        self._builder.stage(compiled.unit, sides)
        self._samples[like] = text
        return compiled, self._later(compiled)

    def _later(self, compiled: Compiled) -> bytes | None:
        # A placeholder outside our folder would outlive this run.
        is_inside = compiled.step.output.is_relative_to(self._context.machine.root)
        return None if self._mode.looks_ahead and is_inside else self._builder.wait(compiled.unit)

    def _at_once(self, compiled: Compiled, sides: Mapping[str, bytes]) -> bytes | None:
        step, unit, start = compiled.step, compiled.unit, time.monotonic()
        if step.language == "cu" or compiled.text.size > _SMALL_BYTES:
            return None
        with tempfile.TemporaryDirectory(dir=self._context.machine.scratch) as folder:
            output = Path(folder, "host.o")
            if any(map(makes_warnings_errors, step.options)):
                # It may be a test for a warning, and those depend on comments and macros.
                words = [*render(step.options), "-x", step.language, "-c", step.source]
                tested = self._tools.whole(step.call, [*words, "-MD", "-o", str(output)])
                if tested.status:
                    raise FailedError(tested)
            words = [
                *unit.flags,
                "-x",
                _WHEN_PREPROCESSED[step.language],
                "-c",
                "-",
                "-o",
                str(output),
            ]
            limit = ["/bin/sh", "-c", f'ulimit -t {_SMALL_CPU_SECONDS}; exec "$@"', "sh"]
            command = [*limit, *self._tools.gcc("gcc", words)]
            reply = self._tools.run(command, self._context.copy.top, sides["host"])
            if reply.status and b"signal terminated program" in reply.errors:
                return None
            if reply.status:
                raise FailedError(reply)
            content = output.read_bytes()
        self._builder.keep(unit, content, time.monotonic() - start)
        return content
