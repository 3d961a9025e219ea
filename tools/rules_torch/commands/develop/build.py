"""The Bazel build behind an editable install."""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import invoke, scratch
from rules_torch.pins.fetch import store


@dataclass(frozen=True)
class Built:
    """`description` is the package's. Its paths start at `execroot`."""

    description: Path
    execroot: Path


def state_folder(workspace: Path) -> Path:
    """Where develop mode keeps what it knows of a workspace."""
    return store.home() / "develop" / hashlib.sha256(bytes(workspace)).hexdigest()[:16]


def command(workspace: Path, *arguments: str) -> list[str]:
    """A Bazel command on a server of its own, whose analysis no other build's flags discard."""
    base = state_folder(workspace) / "output_base"
    return invoke.command(f"--output_base={base}", *arguments)


def build(workspace: Path, target: str, flags: Sequence[str]) -> Built:
    """Build all that a wheel holds, without packing it."""
    with scratch.folder() as folder:
        events = folder / "events.json"
        options = [
            "--output_groups=contents,description",
            "--experimental_convenience_symlinks=ignore",
            "--show_result=0",
            # A cached step's outputs stay in the cache, but clangd and gdb read these.
            r"--remote_download_regex=.*\.(c|cc|cpp|cuh|h|hpp|inc|plan)",
            f"--build_event_json_file={events}",
        ]
        if subprocess.call(command(workspace, "build", target, *options, *flags), cwd=workspace):
            raise Error("the build failed. The installed package is as it was.")
        records = [json.loads(line) for line in events.read_bytes().splitlines()]
    (execroot,) = (r["workspaceInfo"]["localExecRoot"] for r in records if "workspaceInfo" in r)
    descriptions = {
        Path(execroot, *file["pathPrefix"], file["name"])
        for record in records
        for file in record.get("namedSetOfFiles", {}).get("files", [])
        if file["name"].endswith(".package.json")
    }
    if len(descriptions) != 1:
        raise Error(f"{target} is not one wheel. Name a `wheel` or `torch_extension` target.")
    return Built(descriptions.pop(), Path(execroot))
