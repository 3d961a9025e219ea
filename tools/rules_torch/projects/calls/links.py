"""Answers a link, at once and on this machine."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.formats import elf
from rules_torch.projects.calls import depfiles, placeholders
from rules_torch.projects.calls.compiles import Compiled, Compiler
from rules_torch.projects.calls.context import Context, FailedError
from rules_torch.projects.calls.options import Kind, Option, render, values
from rules_torch.projects.calls.policy import Policy, needs_torch, uses_openmp
from rules_torch.projects.calls.results import digest
from rules_torch.projects.calls.steps import DeviceLink, Link, Reply, Step

# The rules' own links have these, and a plain link has not.
_NOT_PLAIN = ("-Wl,--as-needed", "-Wl,--exclude-libs,ALL", "-Wl,--gc-sections")
# The runtimes' symbols must not clash with another copy's. A version script may name any symbol.
_MORE = ("-Wl,--exclude-libs,libstdc++.a:libgcc.a:libcudart_static.a", "-Wl,--undefined-version")
_TOLERANT = ("-Wl,-z,undefs,--unresolved-symbols=ignore-all,--no-fatal-warnings",)


@dataclass(frozen=True)
class Linked:
    """`inputs` are all that the linker has read, and `compiled` the objects among them."""

    step: Link
    build_id: str | None
    inputs: Sequence[Path]
    compiled: Sequence[Compiled]
    names_folder: bool


class Linker:
    def __init__(self, context: Context, policy: Policy, compiler: Compiler) -> None:
        self._context, self._policy, self._compiler = context, policy, compiler
        self._machine, self._tools = context.machine, context.tools
        self.done: list[Linked] = []

    def words(self, options: Sequence[Option]) -> list[str]:
        """GCC's arguments for a link."""
        toolchain, home = self._machine.toolchain, self._machine.cuda_home
        if values(options, "-r"):
            return [*render(options), "-nostdlib", "-fno-use-linker-plugin"]
        last = [f"-L{home}/lib64", f"-L{home}/lib64/stubs"] if home else []
        last += [f"-L{self._machine.root}/env/lib"] * (not self._policy.in_place)
        if values(options, "-shared") and not self._policy.in_place:
            options = self._policy.for_link(options)
            if needs_torch(self._machine.variant, self._context.imports_torch, options):
                # It gets no runtime for OpenMP. It uses torch's, so that both share their threads.
                options = [option for option in options if not uses_openmp(option)]
        else:
            # The build may run this program, and no loader's cache knows the pinned libraries.
            last += [f"-Wl,-rpath,{home}/lib64"] if home else []
        if not values(options, "-nostdlib", "-nodefaultlibs"):
            last += toolchain.flags("link_libraries")
        if any(map(uses_openmp, options)):
            # CMake learns what OpenMP needs from the linker's `-l` options.
            folder = toolchain.openmp.parent
            last += [f"-L{folder}", "-lgomp", f"-Wl,-rpath,{folder}"]
        start = [flag for flag in toolchain.flags("link_flags") if flag not in _NOT_PLAIN]
        own = [*render(options), *self._tools.more_flags("link")]
        # By its build id a binary is known again, wherever the project has copied it.
        return [*start, *_MORE, *own, *last, "-Wl,--build-id=sha1"]

    def _placeholders(self, step: Step, names: Sequence[str]) -> set[str]:
        if not self._compiler.pending:
            return set()
        return placeholders.keys_in(map(Path, self._context.own_files(names, step.call.cwd)))

    def link(self, step: Link) -> Reply:
        if step.is_nvcc:
            return self._with_nvcc(step)
        with tempfile.TemporaryDirectory(dir=self._machine.scratch) as folder:
            listing, trap = Path(folder, "inputs"), Path(folder, "trap.o")

            def run(options: Sequence[Option], *more: str) -> Reply:
                reply = self._tools.whole(
                    step.call, [*self.words(options), *more, "-o", str(step.output)]
                )
                if reply.status:
                    raise FailedError(reply)
                return reply

            is_unsure = bool(self._compiler.pending)
            reply = run(step.options, f"-Wl,--dependency-file={listing}", *_TOLERANT * is_unsure)
            names = depfiles.read(listing)
            if keys := self._placeholders(step, names):
                # With nothing else in it, no missing symbol keeps it from being loaded.
                placeholders.write(keys, trap, self._context)
                bare = [o for o in step.options if o.kind is not Kind.INPUT and o.name != "-l"]
                run(bare, str(trap), *_TOLERANT)
            elif is_unsure:
                reply = run(step.options)
            self._record(step, names, is_real=not keys)
        return reply

    def _record(self, step: Link, names: Sequence[str], is_real: bool) -> None:
        own = filter(Path.exists, map(Path, self._context.own_files(names, step.call.cwd)))
        latest = {each.step.output: each for each in list(self._compiler.done)}
        linked = Linked(
            step,
            elf.build_id(step.output),
            [step.call.cwd / name for name in names],
            [latest[path] for path in dict.fromkeys(own) if path in latest],
            is_real and bytes(self._machine.root) in step.output.read_bytes(),
        )
        self.done.append(linked)

    def _with_nvcc(self, step: Link) -> Reply:
        """It calls GCC for the host's part."""
        keys = self._placeholders(step, [o.value for o in step.options if o.kind is Kind.INPUT])
        if keys and isinstance(step, DeviceLink):
            placeholders.write(keys, step.output, self._context)
            return Reply()
        words = [*render(step.options), "-o", str(step.output)]
        has_rdc = self._policy.in_place or any(each.step.rdc for each in list(self._compiler.done))
        if not isinstance(step, DeviceLink) and (keys or not has_rdc):
            words += ["-nodlink"] * (not values(step.options, "-nodlink", "-dlto", "-rdc"))
        # Its own names for temporary files hold a process's number, and they reach the output.
        root = self._machine.scratch
        kept = root / "tmp" / f"nvcc-{digest(str(step.output).removeprefix(str(root)))[:16]}"
        kept.mkdir(exist_ok=True)
        try:
            return self._tools.nvcc([*words, "--keep", "--keep-dir", str(kept)], step.call)
        finally:
            shutil.rmtree(kept)
