"""One pull request for each outdated dependency, opened or updated through gh."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

from rules_torch.commands.bump import git, move, new_series, targets
from rules_torch.commands.bump.branch import Bump, Outcome, Repository
from rules_torch.commands.bump.outdated import Row
from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State


class Proposer:
    def __init__(
        self, repository: Repository, remote: str, test: Callable[[Bump], Outcome]
    ) -> None:
        self._repository, self._remote, self._test = repository, remote, test
        self._base = git.run(repository.root, "branch", "--show-current")
        if not self._base:
            raise Error("HEAD is on no branch. Check out the one that the pull requests are for.")

    def run(self, state: State, rows: Sequence[Row], registries: Registries, limit: int) -> int:
        """Test at most `limit` bumps. One that cannot be made does not stop the others."""
        failed = False
        for row in (row for row in rows if row.allowed != row.locked):
            if limit == 0:
                print(f"{row.name}: left for the next run")
                continue
            try:
                if row.locked == new_series.NEW:
                    after = new_series.add(state, row, registries)
                else:
                    named = targets.parse(state, f"{row.name}=={row.allowed}")
                    after = move.move(state, named, registries)
                bump = self._repository.commit(row.name, state, after)
                worked, said = self._propose(bump) if bump else (False, "no change")
                limit -= worked
                print(f"{row.name}: {said}")
            except Error as error:
                failed = True
                # Without "::", so that no line is a command to the workflow's runner.
                print(f"{row.name}: {error}".replace("::", ": :"), file=sys.stderr)
        return int(failed)

    def _propose(self, bump: Bump) -> tuple[bool, str]:
        root, ref = self._repository.root, f"refs/heads/{bump.branch}"
        fields = "--json=number,state,title,isCrossRepository"
        listed = json.loads(self._gh("list", f"--head={bump.branch}", "--state=all", fields))
        pulls: list[dict[str, Any]] = [pull for pull in listed if not pull["isCrossRepository"]]
        existing = next((str(pull["number"]) for pull in pulls if pull["state"] == "OPEN"), "")
        if not existing and any(p["state"] == "CLOSED" and p["title"] == bump.title for p in pulls):
            return False, "its pull request was closed, so this version is not offered again"
        pushed = git.run(root, "ls-remote", self._remote, ref).partition("\t")[0]
        if pushed:
            git.run(root, "fetch", "--quiet", self._remote, ref)
            if not self._repository.is_ours(pushed):
                return False, f"{bump.branch} has commits by someone else, and is left alone"
            titled = any(str(p["number"]) == existing and p["title"] == bump.title for p in pulls)
            if titled and self._is_current(pushed, bump):
                return False, f"pull request {existing} is up to date"
        self._repository.check_branch(bump.branch)
        outcome = self._test(bump)
        path = self._repository.publish(bump, outcome)
        git.run(root, "push", f"--force-with-lease={ref}:{pushed}", self._remote, f"{ref}:{ref}")
        content = (f"--title={bump.title}", f"--body-file={path}")
        if existing:
            self._gh("edit", existing, *content)
        else:
            self._gh("create", f"--head={bump.branch}", f"--base={self._base}", *content)
        verdict = "" if outcome.passed else ", and the canary fails"
        return True, (f"updated pull request {existing}" if existing else "opened") + verdict

    def _is_current(self, pushed: str, bump: Bump) -> bool:
        """Whether the pushed branch makes the same change, to files that have not moved since."""
        root = self._repository.root
        names = git.run(root, "diff", "--name-only", "-z", self._repository.head, bump.commit)
        return not git.run(
            root, "diff", pushed, bump.commit, "--", *filter(None, names.split("\0"))
        )

    def _gh(self, *arguments: str) -> str:
        program = os.environ.get("RULES_TORCH_GH") or fetch.tree(lock.named("gh")) / "bin" / "gh"
        command = [str(program), "pr", *arguments]
        try:
            result = subprocess.run(
                command, cwd=self._repository.root, capture_output=True, text=True, check=False
            )
        except OSError as error:
            raise Error(f"cannot run {program}: {error.strerror}. Check RULES_TORCH_GH.") from None
        if result.returncode:
            raise Error(
                f"gh pr {arguments[0]} failed: {result.stderr.strip()}\n"
                "GH_TOKEN must allow writing contents and pull requests."
            )
        return result.stdout
