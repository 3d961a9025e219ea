"""How a command is changed when its result is for this machine."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from rules_torch.pins import fetch
from rules_torch.pins.archs import Arch
from rules_torch.projects.calls import archs, options
from rules_torch.projects.calls.context import Context, FailedError
from rules_torch.projects.calls.options import Kind, Option, render, values
from rules_torch.projects.calls.policy import Policy
from rules_torch.projects.calls.steps import Call

PYTHON_HEADERS = re.compile(r"(.*/include)/python(3\.\d+t?)/?")
_SYSTEM_HEADERS = re.compile(r"/usr/include(/x86_64-linux-gnu)?/?")
_SYSTEM_LIBRARIES = re.compile(r"(/usr)?/lib(64|/x86_64-linux-gnu)?/?")
_PROCESSOR = re.compile(r"-m(arch|cpu|tune)=.*")
_DEBUG = re.compile(r"-g(gdb)?\d?|-gdwarf.*")
# With these a compile reads or writes more than its text and its object.
_NOT_CACHED = re.compile(
    r"-f(auto-profile|branch-prob|callgraph-info|dump|opt-info|plugin|profile|stack-usage|test-cov).*"
    r"|--?(coverage|specs).*|-aux-info.*|-gsplit-dwarf|-Wa,(?!--noexecstack$).*|-Xassembler.*"
    r"|-Wp,-M.*|-dlto|-lto|--lto|.*\blto_\d.*"
)
# What is printed is the purpose of these, and the cache keeps no messages.
_REPORTS = re.compile(
    r"--resource-usage|-res-usage|(-Xptxas|--ptxas-options).*[ =,](-v|--verbose)\b.*"
)
_IMAGE = re.compile(r"kind=(elf|ptx),sm=(\d+[af]?)")


@dataclass(frozen=True, kw_only=True)
class InPlacePolicy(Policy):
    """`gpus` gives this machine's."""

    in_place: ClassVar[bool] = True
    context: Context
    gpus: Callable[[], Sequence[Arch]]

    def read(self, call: Call) -> list[Option]:
        typed = super().read(call)
        named = [option for option in typed if _PROCESSOR.fullmatch(str(option))]
        if not any(option.name.endswith("=native") for option in named):
            return typed
        # Another machine may share the cache, so its keys must say what `native` is.
        tools, words = self.context.tools, [*map(str, named), "-###", "-E", "-x", "c", os.devnull]
        reply = tools.run(tools.gcc("gcc", words), call.cwd)
        if reply.status:
            raise FailedError(reply)
        (line,) = (each for each in os.fsdecode(reply.errors).splitlines() if "/cc1" in each)
        found = options.parse(shlex.split(line)[1:], False, call.cwd)
        meant = [o for o in found if o.name.startswith(("-m", "--param"))]
        rest = [option for option in typed if option not in named]
        return [*(replace(o, for_host=named[0].for_host) for o in meant), *rest]

    def _changed(self, option: Option, cwd: Path, uses_torch: bool) -> Iterator[Option]:
        text, is_include = str(option), option.name in ("-I", "-isystem")
        if _NOT_CACHED.fullmatch(text) or _REPORTS.fullmatch(text):
            yield replace(option, kind=Kind.QUESTION)
        elif _DEBUG.fullmatch(text) or _PROCESSOR.fullmatch(text) or option.name == "-g":
            yield option
        elif is_include and (pinned := self._python_headers(option.value)):
            yield option.with_value(str(pinned))
        elif is_include and _SYSTEM_HEADERS.fullmatch(option.value):
            # The C library's headers must be those of the pinned one.
            words = ("-idirafter", option.value)
            yield Option(option.kind, "-idirafter", option.value, words, option.for_host)
        elif option.name == "-L" and _SYSTEM_LIBRARIES.fullmatch(option.value):
            yield from (option.with_value(f"{self.context.machine.toolchain.sysroot}/lib"), option)
        else:
            yield from super()._changed(option, cwd, uses_torch)

    def _python_headers(self, folder: str) -> Path | None:
        """A system may lack its Python's headers, and else they need its other headers."""
        match = PYTHON_HEADERS.fullmatch(folder)
        if not match or (match[1] != "/usr/include" and Path(folder, "Python.h").is_file()):
            return None
        bundle = self.context.machine.variant.known.bundles.get(f"python-{match[2]}")
        return fetch.tree(bundle) / f"include/python{match[2]}" if bundle else None

    def _with_archs(self, typed: list[Option], call: Call) -> list[Option]:
        """The command's own, by their numbers."""
        typed = [replace(o, for_host=True) if o.name == "-idirafter" else o for o in typed]
        own = [option for option in typed if option.kind is Kind.ARCHITECTURE]
        rest = [option for option in typed if option not in own]
        if "native" in values(own, "-arch"):
            return rest + archs.as_options(self.gpus())
        if archs.named(own) or call.is_probe or any(o.kind is Kind.QUESTION for o in typed):
            return typed
        reply = self.context.tools.nvcc(["--dryrun", *render(own), "-c", "UNIT.cu"], call)
        if reply.status:
            raise FailedError(reply)
        images = _IMAGE.findall(os.fsdecode(reply.errors))
        codes = (replace(Arch.named(f"sm_{number}"), ptx=kind == "ptx") for kind, number in images)
        return rest + archs.as_options(sorted(set(codes)))
