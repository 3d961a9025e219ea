"""Finds the batches below some targets, and the outputs that hold their code."""

import glob
import itertools
import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from rules_torch.errors import Error
from rules_torch.launcher import invoke

_ASPECT = "@rules_torch//tools/rules_torch:commands/check_batches/outputs.bzl%outputs"


@dataclass(frozen=True)
class Batch:
    """One compile of a batch. `members` has each file's output when it is compiled alone."""

    label: str
    output: str
    members: dict[str, str]

    @property
    def outputs(self) -> list[str]:
        return [self.output, *self.members.values()]


def only(paths: Iterable[str]) -> list[str]:
    """Bazel's flags that build these outputs below the targets, and not the targets."""
    chosen = "--aspects_parameters=paths=" + "\n".join(paths)
    return [f"--aspects={_ASPECT}", chosen, "--output_groups=chosen", "--show_result=0"]


def actions(graph: Mapping[str, Any], mnemonic: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the label and the arguments of some actions, from the JSON of `bazel aquery`."""
    labels = {target["id"]: target["label"] for target in graph.get("targets", [])}
    for action in graph.get("actions", []):
        if action["mnemonic"] == mnemonic:
            yield labels[action["targetId"]], action["arguments"]


def batch_files(arguments: Sequence[str]) -> list[str]:
    """The files of the batch that a command preprocesses. A single file's command has none."""
    return [after for word, after in itertools.pairwise(arguments) if word == "--member"]


def _code_of(preprocessed: str) -> str:
    """The object or PTX that a preprocessed file becomes."""
    path = PurePosixPath(preprocessed)
    return str(path.with_suffix(".ptx" if _pass_of(preprocessed)[-1].startswith("sm_") else ".o"))


def _is_cuda(path: PurePosixPath) -> bool:
    return path.parent.suffix in (".parts", ".rdc")


def siblings(output: str) -> str:
    """A pattern for the names of all that the same source becomes, in the folder of `output`."""
    path = PurePosixPath(output)
    return "*" if _is_cuda(path) else glob.escape(path.stem) + ".*"


def _pass_of(preprocessed: str) -> tuple[str, ...]:
    """What tells one file's compiles apart: the configuration, and for CUDA the phase."""
    path = PurePosixPath(preprocessed)
    return (path.parts[1], path.parent.suffix, path.stem) if _is_cuda(path) else (path.parts[1],)


def _preprocesses(targets: Sequence[str], flags: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    quoted = " + ".join(json.dumps(target) for target in targets)
    command = invoke.command("aquery", f"mnemonic(Preprocess, deps({quoted}))")
    command += ["--output=jsonproto", "--noinclude_artifacts", "--notool_deps", *flags]
    result = subprocess.run(command, cwd=invoke.workspace(), stdout=subprocess.PIPE, check=False)
    if result.returncode:
        raise Error(f"Bazel cannot analyse {' '.join(targets)}, and has said why.")
    return actions(json.loads(result.stdout), "Preprocess")


def _groupings(targets: Sequence[str], flags: Sequence[str]) -> set[tuple[str, ...]]:
    found = _preprocesses(targets, flags)
    return {(label, *files) for label, words in found if (files := batch_files(words))}


def batches(targets: Sequence[str], flags: Sequence[str], added: Sequence[str]) -> list[Batch]:
    """Return every batch that the targets need with `flags`, sorted, as it is with `added` too."""
    wanted = _groupings(targets, flags)
    flags = [*flags, *added]
    alone = {
        (label, words[-3], _pass_of(words[-1])): _code_of(words[-1])
        for label, words in _preprocesses(targets, [*flags, "--batching=false"])
    }
    found = []
    for label, words in _preprocesses(targets, flags):
        if (label, *(files := batch_files(words))) in wanted:
            members = {file: alone[label, file, _pass_of(words[-1])] for file in files}
            found.append(Batch(label, _code_of(words[-1]), members))
    if lost := wanted - {(batch.label, *batch.members) for batch in found}:
        label, file, *_ = min(lost)
        raise Error(
            f"the batch of {file} in {label} cannot be checked, because it has other files under "
            f"{' '.join(added)}. Take the select() on these out of its `srcs` and `batch_size`."
        )
    return sorted(found, key=lambda batch: batch.output)
