"""What a build would compile, from a run that has looked ahead."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator

from rules_torch.pins.archs import Arch, torch_list
from rules_torch.projects.calls.compiles import Compiled
from rules_torch.projects.calls.options import render
from rules_torch.projects.finish import Contents
from rules_torch.projects.passes import Run
from rules_torch.projects.progress import duration

# For each megabyte of preprocessed text. Files that mostly parse torch's headers take about this.
_CPU_SECONDS = {"c": 1, "c++": 4, "cu": 5}


def commands(run: Run) -> str:
    """As compile_commands.json. The source's paths are the user's own."""

    def theirs(text: str) -> str:
        return text.replace(str(run.copy.top), str(run.copy.origin))

    entries = []
    for step in sorted((each.step for each in run.compiled), key=lambda step: step.output):
        output = os.path.relpath(step.output, step.call.cwd)
        words = [step.call.program, *render(step.options), *["-rdc=true"] * step.rdc]
        words += ["-x", step.language, "-c", step.source, "-o", output]
        places = {"directory": str(step.call.cwd), "file": step.source, "output": output}
        entries.append(
            {k: theirs(v) for k, v in places.items()} | {"arguments": list(map(theirs, words))}
        )
    return json.dumps(entries, indent=1) + "\n"


def _files(compiled: Iterable[Compiled]) -> str:
    units = {each.unit.key: each.unit for each in compiled}.values()
    kernels = sum(unit.language == "cu" for unit in units)
    codes = torch_list(sorted({Arch.named(code) for unit in units for code in unit.codes}))
    return f"{len(units) - kernels} C++ and {kernels} CUDA files" + f" for {codes}" * bool(codes)


def summary(run: Run, contents: Contents) -> Iterator[str]:
    for name, (_, link) in contents.linked.items():
        yield f"{name}: {_files(link.compiled)}"
    yield f"In all: {_files(run.compiled)}"
    cost = sum(e.text.size / 1e6 * _CPU_SECONDS[e.unit.language] for e in run.pending.values())
    guess = f": about {duration(cost)} of CPU time, and more if kernels are large templates"
    yield f"Still to compile: {len(run.pending)} files" + guess * bool(run.pending)
