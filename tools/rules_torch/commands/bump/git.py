"""git, always run with a list of arguments and never through a shell."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.resolve.state import Files


def run(folder: Path, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    if not shutil.which("git"):
        raise Error("git is not on PATH. Install it.")
    result = subprocess.run(
        ["git", "-C", str(folder), *words],
        input=stdin,
        env={**os.environ, **(env or {})},
        capture_output=True,
        check=False,
    )
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip()
        raise Error(f"git {words[0]} failed in {folder}: {said}")
    return os.fsdecode(result.stdout).rstrip("\n")


def history(path: Path) -> Iterator[str]:
    """The file's present text, then its committed texts, newest first."""
    if path.is_file():
        yield path.read_text(encoding="utf-8", errors="replace")
    try:
        log = ("log", "--format=%H", "--diff-filter=AM", "--max-count=100", "--", path.name)
        commits = run(path.parent, *log).split()
    except Error:  # Not a checkout.
        return
    for commit in commits:
        yield run(path.parent, "show", f"{commit}:./{path.name}")


def commit(root: Path, parent: str, files: Files, message: str) -> str:
    """Commit `files` on top of `parent`. No branch, index or file of the checkout changes."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        run(root, "read-tree", parent, env=env)
        for path, data in files.items():
            name = str(path.resolve().relative_to(root))
            if data is None:
                run(root, "update-index", "--force-remove", "--", name, env=env)
            else:
                blob = run(root, "hash-object", "-w", "--stdin", f"--path={name}", stdin=data)
                run(root, "update-index", "--add", "--cacheinfo", "100644", blob, name, env=env)
        tree = run(root, "write-tree", env=env)
    return run(root, "commit-tree", tree, "-p", parent, stdin=message.encode())
