"""Preprocesses a file when its call is made. The text is then all that its compile reads."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import re
import shlex
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from rules_torch.actions.nvcc.plan import Plan
from rules_torch.pins import fetch
from rules_torch.pins.archs import Arch
from rules_torch.projects import python_use
from rules_torch.projects.calls import archs, depfiles, reads
from rules_torch.projects.calls.context import Context, FailedError
from rules_torch.projects.calls.options import Kind, Option, render
from rules_torch.projects.calls.results import digest
from rules_torch.projects.calls.steps import Compile
from rules_torch.projects.machine.folder import link

_MARKER = re.compile(rb'(\n# \d+ ")([^"\n]*)')
# As in the names of setuptools' and scikit-build's folders.
_PYTHON_TAG = re.compile(r"\b(cpython-|cp)3\d+t?\b")
# The build's folders that hold the same for every Python, as `Machine.common_key` stands for them.
_COMMON = "bazel-out|cuda|env/include|external"


@dataclass(frozen=True)
class Text:
    """What is known of a preprocessed file without its content."""

    digest: str
    size: int
    # The files that it has read, apart from the store's. They start at the build's folder.
    reads: Sequence[str]
    content: str
    warnings: str
    has_cutlass: bool
    embeds_files: bool
    names_folder: bool
    # Whether it has the shared Python's headers, and not the wheel's.
    borrows_python: bool = False


class Preprocessor:
    def __init__(self, context: Context) -> None:
        self._context, self._machine, self._tools = context, context.machine, context.tools
        self._root = f"{context.machine.root}/"
        self._commands: dict[tuple[str, ...], Plan] = {}
        self._names: dict[bytes, bytes] = {}

    def name(self, path: str) -> str:
        """What a path is called in every build, for every Python."""
        for folder, name in sorted(self._tools.names.items(), reverse=True):
            if path.startswith(folder):
                return _PYTHON_TAG.sub(r"\g<1>3", name + path.removeprefix(folder))
        return _PYTHON_TAG.sub(r"\g<1>3", path)

    def _marker(self, match: re.Match[bytes]) -> bytes:
        if match[2] not in self._names:
            self._names[match[2]] = os.fsencode(self.name(os.fsdecode(match[2])))
        return match[1] + self._names[match[2]]

    def command_key(self, step: Compile, may_borrow: bool, for_any_python: bool = False) -> str:
        words = [str(step.call.cwd), step.source, step.language, *render(_used(step.options))]
        words = [word.replace(self._root, "\0") for word in words]
        extent = self.arch_list(step), step.rdc, may_borrow
        machine = self._machine.common_key if for_any_python else self._machine.key
        return digest("reads", machine, step.call.program, words, extent)

    def _is_for_any_python(self, step: Compile, text: Text, files: Sequence[str]) -> bool:
        """Whether it has neither read nor searched the folders of Python and its packages."""
        root = re.escape(self._root)
        words = " ".join(render(step.options))
        if re.search(rf"{root}(?!({_COMMON}|src|tmp)\b)", words):
            return False
        is_common = re.compile(rf"{root}({_COMMON})/").match
        return sum(not is_common(file) for file in files) == len(text.reads)

    def arch_list(self, step: Compile) -> str:
        if step.language != "cu":
            return ""
        return archs.list_macro(
            archs.named(step.options), self._machine.default_archs, self._machine.offered_archs
        )

    def recall(self, step: Compile, may_borrow: bool) -> Text | None:
        """The text that the step would give, if an earlier one has read the same files."""
        results, index = self._context.results, self._context.index
        for key in (self.command_key(step, may_borrow, each) for each in (True, False)):
            names = results.get(key)
            if found := names and results.get(digest(key, index.state(names[0])[1])):
                text = Text(**found[0])
                return None if text.names_folder else text
        return None

    def run(self, step: Compile, may_borrow: bool) -> tuple[Text, dict[str, bytes]]:
        """Also returns the content, for `host` and for each architecture."""
        start = time.time_ns()
        text, sides, files = self._once(step, step.options)
        own = [os.path.join(self._root, name) for name in text.reads]
        known = list(map(reads.file, own))
        self._context.want_libraries(b" ".join(each.tests for each in known if each.tests))
        variant = self._machine.variant
        is_other = variant.python != python_use.SHARED_PYTHON and step.language == "cu"
        for_any_python = self._is_for_any_python(step, text, files)
        if may_borrow and is_other and not for_any_python:
            has_packages = any(re.search(r"site-packages/(?!torch/)", file) for file in files)
            contents = (Path(name).read_bytes() for name in own)
            if not has_packages and python_use.only_includes_python(contents):
                text, sides, files = self._once(step, self._with_shared_python(step.options))
                text = replace(text, borrows_python=True)
        sought = [each.sought for each in known]
        if None not in sought and all(map(self._context.index.covers, text.reads)):
            names = sorted(set(map(os.path.basename, files)).union(*filter(None, sought)))
            changed, state = self._context.index.state(names)
            if changed < start - reads.SETTLED_NS:
                key = self.command_key(step, may_borrow, for_any_python)
                self._context.results.put(key, names)
                self._context.results.put(digest(key, state), dataclasses.asdict(text))
        return text, sides

    def _with_shared_python(self, options: Sequence[Option]) -> list[Option]:
        variant, shared = self._machine.variant, python_use.SHARED_PYTHON
        tree = fetch.tree(variant.for_target(f"python-{shared}"))
        link(self._machine.root / "shared/python", tree)
        own = f"{self._root}python/include/python{variant.python}"
        other = f"{self._root}shared/python/include/python{shared}"
        return [o.with_value(other) if o.value == own else o for o in options]

    def _plan(self, step: Compile, flags: Sequence[str], code: Arch) -> Plan:
        words = (*flags, *render(archs.as_options([code])), *["-rdc=true"] * step.rdc)
        key = (*words, self.arch_list(step))
        if key not in self._commands:
            files = ["--keep", "--keep-dir", "KEPT", "-c", "UNIT.cu", "-o", "UNIT.o"]
            reply = self._tools.nvcc(["--dryrun", *words, *files], step.call)
            if reply.status:
                raise FailedError(reply)
            said = os.fsdecode(reply.errors)
            self._commands[key] = Plan(said, f"{self._root}cuda", "", self.arch_list(step))
        return self._commands[key]

    def _flags(self, step: Compile, options: Sequence[Option]) -> Mapping[str, list[str]]:
        flags = render(o for o in _used(options) if o.kind is not Kind.ARCHITECTURE)
        if step.language != "cu":
            return {"host": [*flags, *self._tools.more_flags(step.language), "-x", step.language]}
        # As in the rules, the host's text is for one architecture whichever are chosen.
        fixed = max(code for code in self._machine.offered_archs if not code.suffix)
        sides = {"host": self._plan(step, flags, fixed).gcc(".cpp4.ii")}
        for code in sorted({replace(code, ptx=False) for code in archs.named(step.options)}):
            sides[str(code)] = self._plan(step, flags, code).gcc(".cpp1.ii")
        return {side: shlex.split(text) for side, text in sides.items()}

    def _side(self, step: Compile, flags: Sequence[str]) -> tuple[bytes, list[str], bytes]:
        with tempfile.NamedTemporaryFile(dir=self._machine.scratch) as listing:
            words = [*flags, "-E", step.source, "-MD", "-MT", "text", "-MF", listing.name]
            reply = self._tools.run(self._tools.gcc("gcc", words), step.call.cwd)
            if reply.status:
                Path(listing.name).touch()  # GCC has removed it.
                raise FailedError(replace(reply, output=b""))
            files = depfiles.read(Path(listing.name))
        return _MARKER.sub(self._marker, b"\n" + reply.output)[1:], files, reply.errors

    def _once(
        self, step: Compile, options: Sequence[Option]
    ) -> tuple[Text, dict[str, bytes], list[str]]:
        flags = self._flags(step, options)
        with ThreadPoolExecutor(len(flags)) as pool:
            done = list(pool.map(lambda each: self._side(step, each), flags.values()))
        sides = {side: content for side, (content, _, _) in zip(flags, done, strict=True)}
        files = list(dict.fromkeys(file for _, read, _ in done for file in read))
        paths = self._context.own_files(files, step.call.cwd)
        own = [path.removeprefix(self._root) for path in paths]
        text = Text(
            digest({side: hashlib.sha256(each).hexdigest() for side, each in sides.items()}),
            sum(map(len, sides.values())),
            own,
            reads.content(self._machine.root, own),
            os.fsdecode(done[0][2]),
            has_cutlass=any("/cute/" in file or "/cutlass/" in file for file in files),
            embeds_files=b".incbin" in sides["host"],
            names_folder=any(os.fsencode(self._root) in each for each in sides.values()),
        )
        return text, sides, files


def _used(options: Sequence[Option]) -> list[Option]:
    return [option for option in options if option.kind is not Kind.DEPENDENCIES]
