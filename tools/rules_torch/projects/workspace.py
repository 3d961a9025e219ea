"""The Bazel workspace in which `wheel` compiles. Commands take turns at a few, which stay warm."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import itertools
import json
import os
import re
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rules_torch import redact
from rules_torch.errors import Error
from rules_torch.formats import execution_log
from rules_torch.launcher import disk_cache, invoke, limits, scratch
from rules_torch.launcher import workspace as any_workspace
from rules_torch.pins.fetch import files as trees
from rules_torch.pins.fetch import store
from rules_torch.pins.variants import Variant
from rules_torch.projects import bazel_run, remote_cache

_LOG_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Built:
    """The files of each finished target by their paths, and the messages of each that failed."""

    outputs: Mapping[str, Mapping[str, Path]]
    failures: Mapping[str, bytes]


def write(files: Mapping[str, Path | bytes], folder: Path) -> None:
    """Make a folder hold these files and no other. One that is right already keeps its time."""
    folder.mkdir(parents=True, exist_ok=True)
    trees.prune(folder, files.__contains__)
    for name, source in files.items():
        content, path = source if isinstance(source, bytes) else source.read_bytes(), folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def own_files(locks: Path) -> dict[str, Path | bytes]:
    """What any workspace needs, with the user's own locks."""
    found: dict[str, Path | bytes] = {n: text.encode() for n, text in any_workspace.FILES.items()}
    return found | {f"{any_workspace.LOCKS}/{path.name}": path for path in locks.glob("*.json")}


class Workspace:
    """`flags` are the user's for Bazel. `log` is for a project's own output.

    With `upload`, every long compile goes to Bazel, and its result to the remote cache.
    """

    def __init__(self, folder: Path, locks: Path, flags: Sequence[str], upload: bool) -> None:
        self.folder, self.sources = folder, folder / "workspace"
        self.log = self.bazel_log = folder / "build.log"
        self._locks, self.flags, self._upload = locks, tuple(flags), upload
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--disk_cache", default=str(disk_cache.path()))
        parser.add_argument("--execution_log_compact_file", default=str(folder / "execution.log"))
        named, self._other_flags = parser.parse_known_args(flags)
        self.execution_log = Path(named.execution_log_compact_file)
        self.staging = folder / "staging"
        # With no disk cache, results last as long as the command.
        self.results = Path((not upload and named.disk_cache) or self.staging) / "calls"
        self._checked: set[tuple[str, ...]] = set()

    def for_job(self, name: str, variant: Variant, flags: Sequence[str]) -> Workspace:
        """The same one, with other flags and a log that lasts until a job has that name again."""
        own = Workspace(self.folder, self._locks, flags, self._upload)
        if self._upload and own.flags not in self._checked:
            self._checked.add(own.flags)
            own._prepare_upload(variant)
        own.log = self.folder / "logs" / (re.sub(r"[^\w.+]+", "-", name, flags=re.A)[:200] + ".log")
        own.log.parent.mkdir(exist_ok=True)
        own.log.write_bytes(b"")
        return own

    def _prepare_upload(self, variant: Variant) -> None:
        self.reset()
        # Bazel's log leaves out what is up to date.
        bazel_run.attempt(self._command("clean"), self.sources)
        self.build("//:all", variant)  # Flags that name no cache are refused before any compile.

    def _command(self, *words: str) -> list[str]:
        base = f"--output_base={self.folder / 'bazel'}"
        return invoke.command(base, "--max_idle_secs=120", *words)

    def _send(self, events: Sequence[Mapping[str, Any]]) -> None:
        cache = remote_cache.RemoteCache(remote_cache.flags_of(events))
        if spawns := execution_log.read(self.execution_log):
            count, size = cache.send(spawns)
            said = f"  Sent {count} results to the remote cache, which lacked {size / 1e6:.1f} MB."
            print(said, file=sys.stderr, flush=True)

    def new_folder(self) -> Path:
        """It lasts as long as the command."""
        return Path(tempfile.mkdtemp(dir=self.staging))

    def settings(self) -> list[object]:
        """All of the user's that may change what Bazel builds."""
        files = [Path.home() / ".bazelrc", *sorted(self._locks.glob("*.json"))]
        return [self._other_flags, [file.read_bytes() for file in files if file.is_file()]]

    def reset(self) -> None:
        write(own_files(self._locks) | {"BUILD.bazel": b""}, self.sources)

    def build(self, target: str, variant: Variant, keep_going: bool = False) -> Built:
        events = self.folder / "events.json"
        events.unlink(missing_ok=True)
        command = self._command("build", target)
        command += [*variant.configs(), "--experimental_convenience_symlinks=ignore"]
        command += ["--curses=no", "--color=no", "--show_progress_rate_limit=1"]
        command += [f"--local_resources=memory={max(limits.memory() * 0.85 / 2**20, 1):.0f}"]
        command += [f"--execution_log_compact_file={self.execution_log}", *self.flags]
        command += ["--keep_going"] * keep_going
        result = bazel_run.run(
            [*command, f"--build_event_json_file={events}"], self.sources, limits.cores()
        )
        said = redact.text("\n".join(result.messages))
        with self.bazel_log.open("a", encoding="utf-8") as log:
            print(said, file=log)
        lines = events.read_text(encoding="utf-8").splitlines() if events.is_file() else []
        events.unlink(missing_ok=True)  # It repeats the flags, which may hold a credential.
        parsed = [json.loads(line) for line in lines]
        built = _read(parsed, said)
        if result.status and not built.failures:
            first = max(said.find("ERROR"), 0)
            shown = [line[:400] for line in said[first:].splitlines()[:20]]
            raise Error("\n".join(["Bazel failed:", *shown, f"The whole log is {self.bazel_log}"]))
        if self._upload:
            self._send(parsed)
        return built

    def outputs(self, target: str, variant: Variant) -> Mapping[str, Path]:
        """Build one of the rules' own targets."""
        self.reset()
        built = self.build(target, variant)
        if built.failures:
            raise Error(f"the toolchain cannot be built. The whole log is {self.bazel_log}")
        (files,) = built.outputs.values()
        return files


def _read(events: Sequence[Mapping[str, Any]], said: str) -> Built:
    """From Bazel's build events."""
    root = next((e["workspaceInfo"]["localExecRoot"] for e in events if "workspaceInfo" in e), "")
    sets = {
        e["id"]["namedSet"]["id"]: e["namedSetOfFiles"] for e in events if "namedSet" in e["id"]
    }

    def paths(holder: Mapping[str, Any]) -> Iterator[str]:
        yield from ("/".join([*f["pathPrefix"], f["name"]]) for f in holder.get("files", ()))
        for inner in holder.get("fileSets", ()):
            yield from paths(sets[inner["id"]])

    outputs, failures = {}, {}
    for event in events:
        if event.get("completed", {}).get("success"):
            groups = (g for g in event["completed"]["outputGroup"] if g["name"] == "default")
            name = event["id"]["targetCompleted"]["label"].rpartition(":")[2]
            outputs[name] = {path: Path(root, path) for group in groups for path in paths(group)}
        action = event.get("action", {})
        # Any other failure is the cluster's or the cache's, and no answer to the project.
        if action.get("failureDetail", {}).get("spawn", {}).get("code") == "NON_ZERO_EXIT":
            place = urllib.parse.urlsplit(action.get("stderr", {}).get("uri", ""))
            file = Path(urllib.parse.unquote(place.path))
            is_here = place.scheme == "file" and file.is_file()
            name = action["label"].rpartition(":")[2]
            failures[name] = file.read_bytes() if is_here else os.fsencode(said)
    return Built(outputs, failures)


@contextlib.contextmanager
def take(locks: Path, flags: Sequence[str] = (), upload: bool = False) -> Iterator[Workspace]:
    """The first that no other command has."""
    (store.home() / "locks").mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        with (store.home() / "locks" / f"projects-{number}").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            workspace = Workspace(store.home() / "projects" / str(number), locks, flags, upload)
            scratch.remove(workspace.staging)
            workspace.staging.mkdir(parents=True)
            store.note_use(workspace.folder)
            workspace.bazel_log.write_bytes(b"")
            for log in workspace.folder.glob("logs/*"):
                if log.stat().st_mtime < time.time() - _LOG_SECONDS:
                    log.unlink()
            try:
                # Preprocessed files are the user's source, and they are large.
                with scratch.removed_afterwards(workspace.staging, lock.fileno()):
                    yield workspace
            finally:
                workspace.reset()
            return
