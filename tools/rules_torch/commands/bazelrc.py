"""Write rules_torch.bazelrc into this workspace, since Bazel inherits no configs.

Commit the file, and write it again after upgrading rules_torch or adding a CUDA version.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.launcher import ROOT, configs, disk_cache
from rules_torch.launcher.configs import NAME

IMPORT = f"import %workspace%/{NAME}"

_HEADER = "# Written by `bazel run @rules_torch//tools:bazelrc`. Your own lines go in .bazelrc.\n"
_CACHE = f"""
# One cache for all workspaces of this user.
build --disk_cache=~/.cache/rules_torch/disk-cache
build --experimental_disk_cache_gc_max_size={disk_cache.DEFAULT_GB}G
"""


def render(workspace: Path, cudas: Sequence[str], own_toolchains: bool) -> str:
    """Return our flags and configs, with a cache."""
    text = configs.text(workspace, cudas)
    if own_toolchains:
        text = text.replace("DETECT_CPP_TOOLCHAIN=1", "DETECT_CPP_TOOLCHAIN=0")
    return _HEADER + text + _CACHE


def main() -> int:
    parser = argparse.ArgumentParser(prog="bazelrc", description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the file is out of date")
    parser.add_argument(
        "--own-toolchains",
        action="store_true",
        help="leave the cc_* and py_* rules to the workspace's toolchains, not the pinned ones",
    )
    parser.add_argument("--cuda", action="append", default=[], help=argparse.SUPPRESS)
    args = parser.parse_args()

    workspace = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))
    if workspace.resolve() == ROOT:
        raise errors.Error("rules_torch has its configs already. Run this in your own workspace.")
    target = workspace / NAME
    text = render(workspace, args.cuda, args.own_toolchains)
    if args.check:
        if not target.is_file() or target.read_text(encoding="utf-8") != text:
            raise errors.Error(f"{target} is out of date. Run this command without --check.")
        return 0
    staged = target.with_suffix(".tmp")
    staged.write_text(text, encoding="utf-8")
    staged.replace(target)
    rc = workspace / ".bazelrc"
    if not rc.is_file() or NAME not in rc.read_text(encoding="utf-8", errors="replace"):
        print(f"Wrote {target}. Add this line to {rc}:\n{IMPORT}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    errors.run(main)
