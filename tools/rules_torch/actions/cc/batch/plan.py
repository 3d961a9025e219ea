"""Decides which files stay in a batch, and writes its text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rules_torch.actions.cc.batch import macros, names, pragmas, twins
from rules_torch.actions.cc.batch.trace import COUNTER, START, Trace

# Preprocesses a text with a trace's flags. None means that GCC refused it.
Tracer = Callable[[str], Trace | None]

_POSITIONAL = re.compile(r"__(?:BASE_FILE|INCLUDE_LEVEL)__")
_OWN_DIAGNOSTICS = re.compile(r"pragma\W+GCC\s+diagnostic", re.IGNORECASE)


class Clash(NamedTuple):
    """`path` must leave the batch, because of `other`."""

    path: str
    other: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path} cannot share a batch with {self.other}: {self.reason}"


@dataclass
class Batch:
    """The files that stay, each with the macros to save and the lines that follow it."""

    saved: dict[str, set[str]]
    afterwards: dict[str, list[str]] = field(default_factory=dict)
    clashes: list[Clash] = field(default_factory=list)

    def text(self) -> str:
        """Return the source file that includes them."""
        lines = []
        for path, saved in self.saved.items():
            diagnostics = bool(_OWN_DIAGNOSTICS.search(macros.text_of(path)))
            lines += ["#pragma GCC diagnostic push"] * diagnostics
            lines += [f'#pragma push_macro("{name}")' for name in sorted(saved)]
            lines.append(f'#include "{path}"')
            lines += [f'#pragma pop_macro("{name}")' for name in sorted(saved)]
            lines += ["#pragma GCC diagnostic pop"] * diagnostics
            lines += self.afterwards.get(path, [])
        lines += [f"// {clash}." for clash in self.clashes]
        return "".join(line + "\n" for line in lines)


def _own_fault(trace: Trace, index: int) -> str:
    """Return why a member can share a batch with no file at all, or nothing."""
    member = trace.members[index]
    text = macros.text_of(member.path)
    if pragma := pragmas.lasting(member.pragmas) or pragmas.lasting_in_text(text):
        return f"`#pragma {pragma}` is in force at its end or around an include"
    if positional := _POSITIONAL.search(text):
        return f"it reads {positional[0]}"
    if COUNTER in member.code and re.search(rf"\b{COUNTER}\b", member.code):
        return "it reads the value of __COUNTER__"
    return ""


def _clashes_in_text(trace: Trace, paths: Sequence[str]) -> list[Clash]:
    clashes = []
    staying: dict[str, list[names.Name]] = {}
    for index, (path, member) in enumerate(zip(paths, trace.members, strict=True)):
        if reason := _own_fault(trace, index):
            clashes.append(Clash(path, paths[(index + 1) % len(paths)], reason))
            continue
        declared = names.declared_in(member.code)
        for other, earlier in staying.items():
            if name := names.shared(earlier, declared, member.code):
                clashes.append(Clash(path, other, f"each has its own meaning for `{name}`"))
                break
        else:
            staying[path] = declared
    return clashes


def _clashes_of_twins(trace: Trace, paths: Sequence[str]) -> list[Clash]:
    """Only the first counts: its file may have hidden the later ones."""
    for skip, skipped, read in twins.hidden(trace):
        other = trace.headers[read].first_member
        reason = f"`#pragma once` takes {skipped} for {read}, which includes other files"
        return [Clash(paths[skip.member], paths[other - (other == skip.member)], reason)]
    return []


def _clashes_of_macros(
    trace: Trace, paths: Sequence[str], alone: Tracer, wary: bool
) -> list[Clash]:
    clashes = []
    for index, (macro, other) in macros.suspects(trace, wary).items():
        single = alone(paths[index])
        if file := macros.differs(trace, index, single, wary) if single else paths[index]:
            reason = f"a macro, such as {macro}, gives {file} other code than it has alone"
            clashes.append(Clash(paths[index], paths[other], reason))
    return clashes


def _contain_macros(batch: Batch, trace: Trace) -> bool:
    """Learn from a trace what must be put back. Return whether the batch's text has changed."""
    before = batch.text()
    for index, (path, member) in enumerate(zip(batch.saved, trace.members, strict=True)):
        batch.saved[path] |= member.macros
        batch.afterwards[path] = macros.putting_back(trace, index, batch.saved[path])
        if batch.text() != before:
            return True
    return False


def plan(paths: Sequence[str], tracer: Tracer, wary: bool) -> Batch:
    """Return the batch of those files that mean in it what they mean alone.

    CUDA's and PyTorch's own headers give other code in another order, to no effect. So the order of
    headers counts only if `wary` is set, for a batch where a clash costs time and not the build.
    """
    singles: dict[str, Trace | None] = {}

    def alone(path: str) -> Trace | None:
        if path not in singles:
            singles[path] = tracer(f'{START}#include "{path}"\n')
        return singles[path]

    batch = Batch({path: macros.set_by(path) for path in paths})
    while len(members := list(batch.saved)) > 1:
        trace = tracer(START + batch.text())
        if not trace or len(trace.members) != len(members):
            reason = "they cannot be preprocessed together"
            clashes = [Clash(path, members[0], reason) for path in members[1:]]
        elif _contain_macros(batch, trace):
            continue
        else:
            clashes = (
                _clashes_of_twins(trace, members)
                or _clashes_in_text(trace, members)
                or _clashes_of_macros(trace, members, alone, wary)
            )
        if not clashes:
            break
        batch.clashes += clashes
        batch.afterwards.clear()
        for clash in clashes:
            del batch.saved[clash.path]
    return batch
