"""Read the file that Bazel writes for `--execution_log_compact_file`."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import zstandard
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed

from rules_torch.errors import Error
from rules_torch.formats import proto

# From Bazel's spawn.proto.
_Entry = proto.message(
    "Entry",
    {
        "Entry": {
            "id": (1, "int"),
            "invocation": (2, "Empty"),
            "file": (3, "File"),
            "directory": (4, "Directory"),
            "symlink": (5, "Pair"),
            "input_set": (6, "InputSet"),
            "spawn": (7, "Spawn"),
            "runfiles": (10, "Runfiles"),
        },
        "Empty": {},
        "Pair": {"name": (1, "str"), "value": (2, "str")},
        "Digest": {"hash": (1, "str"), "size": (2, "int")},
        "File": {"path": (1, "str"), "digest": (2, "Digest")},
        "Directory": {"path": (1, "str"), "files": (2, "File*")},
        "InputSet": {"sets": (4, "int*"), "inputs": (5, "int*")},
        "Runfiles": {"input_set": (2, "int")},
        "Output": {"missing": (4, "str"), "id": (5, "int")},
        "Platform": {"properties": (1, "Pair*")},
        "Time": {"seconds": (1, "int"), "nanos": (2, "int")},
        "Metrics": {"total": (1, "Time"), "execution": (8, "Time"), "start": (20, "Time")},
        "Spawn": {
            "args": (1, "str*"),
            "env": (2, "Pair*"),
            "platform": (3, "Platform"),
            "input_set": (4, "int"),
            "outputs": (6, "Output*"),
            "label": (7, "str"),
            "mnemonic": (8, "str"),
            "exit_code": (9, "int"),
            "status": (10, "str"),
            "runner": (11, "str"),
            "cache_hit": (12, "bool"),
            "remote_cacheable": (15, "bool"),
            "digest": (16, "Digest"),
            "metrics": (18, "Metrics"),
        },
    },
)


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
    # The size of the action whose hash is `key`, and whether a remote cache may have its result.
    key_size: int = 0
    may_be_shared: bool = False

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
    spawns: list[Spawn] = []
    try:
        data = zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes())
        stream = io.BytesIO(data)
        header = parse_length_prefixed(_Entry, stream)
        if header is None or not header.HasField("invocation"):
            raise ValueError("it has no header")
        while stream.tell() < len(data):
            try:
                entry: Any = parse_length_prefixed(_Entry, stream)
            except (DecodeError, ValueError):
                if stream.tell() < len(data):
                    raise
                print(f"warning: {path} is cut short, after {len(spawns)} actions", file=sys.stderr)
                break
            if entry.HasField("spawn"):
                spawns.append(_spawn(entry.spawn, sets))
            elif entry.id:
                sets[entry.id] = _file_set(entry, sets)
    except OSError as error:
        raise Error(f"cannot read the execution log {path}: {error.strerror}") from error
    except (zstandard.ZstdError, DecodeError, ValueError, KeyError) as error:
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


def _file_set(entry: Any, sets: Mapping[int, FileSet]) -> FileSet:
    if entry.HasField("file"):
        return FileSet({entry.file.path: entry.file.digest.hash})
    if entry.HasField("directory"):
        folder = entry.directory
        return FileSet({f"{folder.path}/{file.path}": file.digest.hash for file in folder.files})
    if entry.HasField("symlink"):
        return FileSet({entry.symlink.name: entry.symlink.value})
    if entry.HasField("runfiles"):
        return sets[entry.runfiles.input_set]
    members = [*entry.input_set.inputs, *entry.input_set.sets]
    return FileSet(children=tuple(sets[number] for number in members))


def _spawn(spawn: Any, sets: Mapping[int, FileSet]) -> Spawn:
    outputs: dict[str, str] = {}
    for output in spawn.outputs:
        outputs |= {output.missing: ""} if output.missing else sets[output.id].files
    times = (spawn.metrics.start, spawn.metrics.total, spawn.metrics.execution)
    start, duration, work = (time.seconds + time.nanos / 1e9 for time in times)
    if spawn.runner == "remote":  # The start is the worker's, after the uploads and the queue.
        start -= duration - work
    return Spawn(
        mnemonic=spawn.mnemonic,
        label=spawn.label,
        outputs=outputs,
        inputs=sets[spawn.input_set],
        arguments=tuple(spawn.args),
        environment={pair.name: pair.value for pair in spawn.env},
        platform={pair.name: pair.value for pair in spawn.platform.properties},
        key=spawn.digest.hash,
        runner=spawn.runner,
        cached=spawn.cache_hit,
        failed=bool(spawn.exit_code or spawn.status),
        start=start,
        duration=duration,
        work=work,
        key_size=spawn.digest.size,
        may_be_shared=spawn.remote_cacheable,
    )
