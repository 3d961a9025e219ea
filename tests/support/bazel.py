"""Drive tools/bazel from a test, and read what it executed."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rules_torch.formats import execution_log
from support import ROOT


class Bazel:
    """Bazel in one workspace. `prefix`, `startup` options and `env` apply to every call."""

    def __init__(self, workspace=ROOT, startup=(), env=None):
        self.workspace = Path(workspace)
        self.startup = list(startup)
        self.env = env or {}
        self.prefix = []

    def __call__(self, *arguments, check=True, env=None, **kwargs):
        """Run a command. Returns the finished process, with its output as text."""
        result = subprocess.run(
            self.command(*arguments),
            cwd=self.workspace,
            env={**os.environ, **self.env, **(env or {})},
            capture_output=True,
            text=True,
            **kwargs,
        )
        assert not (check and result.returncode), f"bazel {arguments}:\n{result.stderr[-6000:]}"
        return result

    def command(self, *arguments):
        own = self.workspace / "tools" / "bazel"
        wrapper = own if own.is_file() else ROOT / "tools" / "bazel"
        return [str(part) for part in (*self.prefix, wrapper, *self.startup, *arguments)]

    def fails(self, *arguments, **kwargs):
        """Run a command that must fail, and return its messages."""
        result = self(*arguments, check=False, **kwargs)
        assert result.returncode, f"bazel {arguments} succeeded"
        return result.stderr

    def outputs(self, target, *flags):
        """Build a target and return its files. The next build may overwrite them."""
        self("build", target, *flags)
        lines = self("cquery", "--output=files", target, *flags).stdout.splitlines()
        return [self.workspace / line for line in lines]

    def spawns(self, *arguments, **kwargs):
        """Build, and return each `Spawn` that ran or came from a disk or remote cache.

        An action that is up to date in this output base is not among them.
        """
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "execution.log")
            self("build", f"--execution_log_compact_file={log}", *arguments, **kwargs)
            return execution_log.read(log)

    def executed(self, *arguments, **kwargs):
        """Build, and return the spawns that no cache had."""
        return [spawn for spawn in self.spawns(*arguments, **kwargs) if not spawn.cached]


def copy_checkout(destination):
    """Copy the files that a clone would have, with any uncommitted changes."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, destination / name, follow_symlinks=False)
    return destination
