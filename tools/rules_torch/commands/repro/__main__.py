"""Build targets twice with no cache, in different places, and compare every action's outputs.

The builds differ in workspace path, output base, user name, umask, time zone and locale. On a
difference, this names the action where it starts, shows it with diffoscope, and exits with 1.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch import errors, redact
from rules_torch.commands.repro import compare, diffoscope
from rules_torch.formats import execution_log
from rules_torch.launcher import invoke, scratch
from rules_torch.pins.fetch.download import file_hash

_NO_CACHE = ["--disk_cache=", "--remote_cache=", "--remote_executor="]
_SHOWN = 10


@dataclass(frozen=True)
class Setting:
    folder: str
    umask: int
    environment: dict[str, str]


_SETTINGS = (
    Setting("first", 0o022, {"USER": "first", "TZ": "UTC0", "LC_ALL": "C"}),
    Setting("second/elsewhere", 0o002, {"USER": "second", "TZ": "EAST-13", "LC_ALL": "C.UTF-8"}),
)


@dataclass(frozen=True)
class Build:
    spawns: list[execution_log.Spawn]
    execution_root: Path
    # The SHA-256 of each file that was asked for, by its path from the execution root.
    outputs: dict[str, str]


def _build(setting: Setting, folder: Path, workspace: Path, arguments: Sequence[str]) -> Build:
    folder.mkdir(parents=True, exist_ok=True)
    startup, log = [f"--output_base={folder / 'output'}"], folder / "execution.log"
    options = {"cwd": workspace, "env": os.environ | setting.environment, "umask": setting.umask}
    flags = [*_NO_CACHE, "--symlink_prefix=/", f"--execution_log_compact_file={log}"]
    try:
        outputs = invoke.build([*arguments, *flags], startup, **options)
    finally:
        invoke.bazel(*startup, "shutdown", **options)
    root = next(path.parent for path in (folder / "output" / "execroot").glob("*/bazel-out"))
    files = [f for p in outputs for f in (sorted(p.rglob("*")) if p.is_dir() else [p])]
    hashes = {str(f.relative_to(root)): file_hash(f) for f in files if f.is_file()}
    return Build(execution_log.read(log), root, hashes)


def _report(first: Build, second: Build) -> int:
    found = compare.differences(first.spawns, second.spawns)
    unequal = sorted({path for path, _ in first.outputs.items() ^ second.outputs.items()})
    if not found and not unequal:
        for path, sha256 in first.outputs.items():
            print(f"{sha256}  {path}")
        print(f"reproducible: all {len(first.spawns)} actions wrote the same bytes twice")
        return 0
    print(f"NOT reproducible: {len(unequal)} of {len(first.outputs)} outputs differ")
    for index, each in enumerate(found[:_SHOWN]):
        lead = "also" if index else "first"
        print(f"{lead}: {each.spawn.mnemonic} of {each.spawn.label} {each.cause}")
    if len(found) > _SHOWN:
        print(f"and {len(found) - _SHOWN} more")
    for path in [*(found[0].files if found else ()), *unequal]:
        pair = first.execution_root / path, second.execution_root / path
        if all(file.exists() for file in pair):
            print(diffoscope.report(*pair))
            break
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="repro",
        usage="%(prog)s [--in-place] TARGET... [BAZEL_FLAG...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--in-place",
        action="store_true",
        help="do not copy the workspace, as when it names other folders by relative paths",
    )
    options, arguments = parser.parse_known_args()
    if all(argument.startswith("-") for argument in arguments):
        parser.error("name a target, such as //examples/canary:wheel")
    arguments = [*invoke.run_flags(), *invoke.user_flags(arguments)]
    with scratch.folder() as top:
        folders = [top / setting.folder for setting in _SETTINGS]
        # Both copies are taken now, so that an edit during the first build is in neither.
        workspaces = [
            invoke.workspace() if options.in_place else invoke.copy_workspace(folder / "workspace")
            for folder in folders
        ]
        builds = [
            _build(setting, folder, workspace, arguments)
            for setting, folder, workspace in zip(_SETTINGS, folders, workspaces, strict=True)
        ]
        if not builds[0].outputs:
            raise errors.Error(
                f"{redact.command(arguments)} builds no file, so nothing was compared"
            )
        return _report(*builds)


if __name__ == "__main__":
    errors.run(main)
