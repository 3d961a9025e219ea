"""A bump as one commit on a branch of its own. The checkout's files and index stay as they are."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules_torch.commands.bump import (
    changes,
    git,
    library_interfaces,
    pull_request,
    repeated_pins,
    trial,
)
from rules_torch.commands.bump.scratch_bazel import Builder
from rules_torch.errors import Error
from rules_torch.pins.fetch import store
from rules_torch.pins.manifest import cuda
from rules_torch.pins.resolve import state
from rules_torch.pins.resolve.state import State

_TRAILER = "Bumped-by: rules_torch"


@dataclass(frozen=True)
class Bump:
    branch: str
    title: str
    commit: str
    before: State
    after: State


@dataclass(frozen=True)
class Outcome:
    text: str
    passed: bool


class Repository:
    def __init__(self, workspace: Path, current: State) -> None:
        self.workspace = workspace
        self.root = Path(git.run(workspace, "rev-parse", "--show-toplevel"))
        self.head = git.run(workspace, "rev-parse", "--verify", "HEAD")
        folder = current.path.parent
        if not folder.is_relative_to(self.root):
            raise Error(f"the manifest {current.path} is outside the repository {self.root}.")
        paths = (current.path, folder / "locks", folder / "recipes")
        if dirty := git.run(self.root, "status", "--porcelain", "--", *map(str, paths)):
            raise Error(f"a branch starts at HEAD, but these differ from it. Commit them.\n{dirty}")
        git.run(self.root, "var", "GIT_COMMITTER_IDENT")  # Fails now, not after the builds.

    def commit(self, name: str, before: State, after: State) -> Bump | None:
        """Make the commit, on no branch yet. None if nothing changes."""
        files = {**state.files_of(after), **repeated_pins.updates(after, self.workspace)}
        moved = changes.between(before, after)
        if not files:
            return None
        name = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")
        entries = after.manifest.entries()
        named = [
            c for c in moved if name in (c.package.replace(".", "-"), c.bundle.replace(".", "-"))
        ]
        versions = {c.new.version for c in named[:1] or moved if c.new}
        version = entries[name][0].version if name in entries else ""
        version = version or (versions.pop() if len(versions) == 1 else "")
        title = f"Add {name}" if all(not c.old for c in moved) else f"Bump {name}"
        title += f" to {version}" if re.fullmatch(r"[\w.+~]+", version) else ""
        lines = ("".join(filter(str.isprintable, str(change))) for change in moved)
        message = f"{title}\n\n{'\n'.join(lines)}\n\n{_TRAILER}\n"
        commit = git.commit(self.root, self.head, files, message)
        return Bump(f"bump/{name}", title, commit, before, after)

    def is_ours(self, commit: str) -> bool:
        """Whether a branch at `commit` holds nobody's work, so that it may be replaced."""
        log = git.run(self.root, "log", "--format=%B%x00", f"{self.head}..{commit}")
        return all(_TRAILER in message.splitlines() for message in log.split("\0")[:-1])

    def check_branch(self, branch: str) -> str:
        """Fail unless the local branch may be written. Returns its commit, if it exists."""
        ref = f"refs/heads/{branch}"
        found = git.run(self.root, "for-each-ref", "--format=%(objectname) %(worktreepath)", ref)
        commit, _, checkout = found.partition(" ")
        if checkout:
            raise Error(f"the branch {branch} is checked out in {checkout}. Switch to another.")
        if commit and not self.is_ours(commit):
            raise Error(f"the branch {branch} has commits that bump did not make. Rename it.")
        return commit

    def publish(self, bump: Bump, outcome: Outcome) -> Path:
        """Point the branch at the commit. Returns the file that holds the pull request's text."""
        old = self.check_branch(bump.branch)
        folder = git.run(self.root, "rev-parse", "--absolute-git-dir")
        path = Path(folder, f"{bump.branch}.md")
        state.write({path: outcome.text.encode()})
        git.run(self.root, "update-ref", f"refs/heads/{bump.branch}", bump.commit, old)
        return path


class Bench:
    """A scratch clone of the repository, where bumps are built."""

    def __init__(self, repository: Repository, clone: Path, builder: Builder) -> None:
        self._repository, self._clone, self._builder = repository, clone, builder

    def test(self, bump: Bump, plan: trial.Plan) -> Outcome:
        def switch(bumped: bool) -> None:
            commit = bump.commit if bumped else self._repository.head
            git.run(self._clone, "checkout", "--quiet", "--force", "--detach", commit)

        before, after = bump.before, bump.after
        moved = changes.between(before, after)
        bundles = sorted({change.bundle for change in moved})
        plan = dataclasses.replace(plan, flags=[*default_flags(bundles, plan.flags), *plan.flags])
        is_new = any(name.endswith("-toolkit") and name not in before.locks for name in bundles)
        result = trial.run(plan, self._builder, switch, is_new)
        libraries = (
            library_interfaces.of_bundles(before, bundles),
            library_interfaces.of_bundles(after, bundles),
        )
        rules = [f"{name} is held: {why}" for name, why in after.manifest.holds.items()]
        rules += [f"{n} {v} is banned: {why}" for (n, v), why in after.manifest.bans.items()]
        return Outcome(
            pull_request.render(bump.title, moved, libraries, result, rules), result.passed
        )


def default_flags(bundles: Sequence[str], given: Sequence[str]) -> list[str]:
    """The flags that make a build use the bundles, unless the user has chosen."""
    chosen = any(re.fullmatch(r"--config=(cpu|cu\d+)|--cuda=.*", flag) for flag in given)
    configs = [] if chosen else list(filter(None, map(cuda.config_of, bundles)))
    flags = [f"--cuda={config}" for config in configs[:1]]
    pythons = [name[7:] for name in bundles if re.fullmatch(r"python-3\.\d+", name)]
    flags += [f"--python={version}" for version in pythons[:1]]
    flags += ["--nccl=static"] * (list(bundles) == ["nccl-source"])
    return flags + ["--config=manylinux2014"] * (list(bundles) == ["sysroot-2.17"])


@contextlib.contextmanager
def bench(repository: Repository) -> Iterator[Bench]:
    key = hashlib.sha256(os.fsencode(repository.workspace)).hexdigest()[:16]
    with store.staging(f"bump-{key}") as clone:
        git.run(repository.root, "clone", "--quiet", "--shared", "--no-checkout", ".", str(clone))
        git.run(clone, "checkout", "--quiet", "--detach", repository.head)
        workspace = clone / repository.workspace.relative_to(repository.root)
        if (repository.workspace / "user.bazelrc").is_file():
            shutil.copy(repository.workspace / "user.bazelrc", workspace)
        builder = Builder(workspace, clone.parent)
        try:
            yield Bench(repository, clone, builder)
        finally:
            builder.close()
