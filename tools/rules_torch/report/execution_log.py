"""Read the file that Bazel writes for `--execution_log_compact_file`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import zstandard

from rules_torch.errors import Error
from rules_torch.report import wire

# The alternatives of ExecLogEntry, in Bazel's spawn.proto.
_INVOCATION, _FILE, _DIRECTORY, _SYMLINK, _INPUT_SET, _SPAWN = range(2, 8)
_RUNFILES = 10


@dataclass(frozen=True, eq=False)
class FileSet:
    """Paths with their digests. Sets nest, and are shared between spawns, as Bazel's depsets."""

    files: Mapping[str, str] = field(default_factory=dict)
    children: tuple[FileSet, ...] = ()

    def walk(self) -> Iterator[FileSet]:
        """Yield this set and every set below it, once each."""
        pending, seen = [self], {self}
        while pending:
            current = pending.pop()
            yield current
            pending += (child for child in current.children if child not in seen)
            seen.update(current.children)

    def flatten(self) -> dict[str, str]:
        return {path: digest for each in self.walk() for path, digest in each.files.items()}


@dataclass(frozen=True, eq=False)
class Spawn:
    """One command of a build. Times are in seconds; `work` leaves out set-up and transfers."""

    mnemonic: str
    label: str
    outputs: Mapping[str, str]
    inputs: FileSet = field(default_factory=FileSet, repr=False)
    arguments: tuple[str, ...] = field(default=(), repr=False)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    platform: Mapping[str, str] = field(default_factory=dict, repr=False)
    key: str = ""
    runner: str = ""
    cached: bool = False
    failed: bool = False
    start: float = 0
    duration: float = 0
    work: float = 0

    @property
    def name(self) -> str:
        """What identifies the spawn across builds."""
        return min(self.outputs, default=self.label)

    @property
    def title(self) -> str:
        """The kind and the first output, without the folder that all outputs share."""
        return f"{self.mnemonic} {re.sub(r'^bazel-out/[^/]+/bin/(external/)?', '', self.name)}"


def read(path: Path) -> list[Spawn]:
    """Return the spawns in the order in which they finished, producers before consumers."""
    sets: dict[int, FileSet] = {0: FileSet()}
    spawns = []
    try:
        entries = wire.stream(
            zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes())
        )
        if not next(entries, wire.Message(b"")).has(_INVOCATION):
            raise ValueError("it has no header")
        for entry in entries:
            if entry.has(_SPAWN):
                spawns.append(_spawn(entry.message(_SPAWN), sets))
            elif entry.number(1):
                sets[entry.number(1)] = _file_set(entry, sets)
    except EOFError:
        print(f"warning: {path} is cut short, after {len(spawns)} actions", file=sys.stderr)
    except OSError as error:
        raise Error(f"cannot read the execution log {path}: {error.strerror}") from error
    except (zstandard.ZstdError, ValueError, KeyError) as error:
        raise Error(
            f"{path} is not a compact execution log ({error}). "
            "Write one by building with --execution_log_compact_file=FILE."
        ) from error
    return list(_with_hits_placed(spawns))


def _with_hits_placed(spawns: list[Spawn]) -> Iterator[Spawn]:
    """A cache hit bears the start time of the build that ran it. Put it where the log has it."""
    now = next((spawn.start for spawn in spawns if not spawn.cached), 0)
    for spawn in spawns:
        if spawn.cached:
            yield replace(spawn, start=now - spawn.duration)
        else:
            now = spawn.start + spawn.duration
            yield spawn


def _file_set(entry: wire.Message, sets: Mapping[int, FileSet]) -> FileSet:
    if entry.has(_FILE):
        file = entry.message(_FILE)
        return FileSet({file.text(1): file.message(2).text(1)})
    if entry.has(_DIRECTORY):
        folder = entry.message(_DIRECTORY)
        root = folder.text(1)
        return FileSet({f"{root}/{f.text(1)}": f.message(2).text(1) for f in folder.messages(2)})
    if entry.has(_SYMLINK):
        link = entry.message(_SYMLINK)
        return FileSet({link.text(1): link.text(2)})
    if entry.has(_RUNFILES):
        return sets[entry.message(_RUNFILES).number(2)]
    members = entry.message(_INPUT_SET)
    return FileSet(children=tuple(sets[i] for i in members.numbers(5) + members.numbers(4)))


def _spawn(spawn: wire.Message, sets: Mapping[int, FileSet]) -> Spawn:
    outputs: dict[str, str] = {}
    for output in spawn.messages(6):
        outputs |= {output.text(4): ""} if output.has(4) else sets[output.number(5)].files
    metrics = spawn.message(18)
    start, duration, work = (_seconds(metrics.message(number)) for number in (20, 1, 8))
    if spawn.text(11) == "remote":  # The start is the worker's, after the uploads and the queue.
        start -= duration - work
    return Spawn(
        mnemonic=spawn.text(8),
        label=spawn.text(7),
        outputs=outputs,
        inputs=sets[spawn.number(4)],
        arguments=tuple(spawn.texts(1)),
        environment={pair.text(1): pair.text(2) for pair in spawn.messages(2)},
        platform={pair.text(1): pair.text(2) for pair in spawn.message(3).messages(1)},
        key=spawn.message(16).text(1),
        runner=spawn.text(11),
        cached=bool(spawn.number(12)),
        failed=bool(spawn.number(9) or spawn.text(10)),
        start=start,
        duration=duration,
        work=work,
    )


def _seconds(time: wire.Message) -> float:
    return time.number(1) + time.number(2) / 1e9
