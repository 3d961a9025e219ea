"""Sources in git repositories, with their submodules.

Builds often take their version from `git describe`. So a pin holds the tags that lead to its
commit, and a checkout has those tags and no other ref, whatever the server has by then.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pip._internal.exceptions import PipError
from pip._internal.vcs.git import Git

from rules_torch.errors import Error
from rules_torch.pins.fetch import files, seal, store, transfer
from rules_torch.pins.manifest.document import suggest
from rules_torch.pins.resolve import versions

# What would make a checkout's files differ from machine to machine.
_FIXED = (
    "core.attributesFile=/dev/null",
    "core.autocrlf=false",
    "core.eol=lf",
    "core.hooksPath=/dev/null",
    "core.symlinks=true",
    "init.templateDir=",
)
# These would lead git to the repository of a hook that has started us.
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE")
_LOGIN_HELPER = '!printf "username=%s\\npassword=%s\\n" "$LOGIN_USER" "$LOGIN_PASSWORD"; true'


@dataclass(frozen=True)
class Commit:
    """`tags` are names with their commits. Of two on one commit, the later one names it."""

    commit: str
    tags: tuple[tuple[str, str], ...] = ()


def _git(folder: Path, *words: str, stdin: str = "", login: Mapping[str, str] | None = None) -> str:
    if not shutil.which("git"):
        raise Error("a source is in a git repository, and git is not on PATH. Install it.")
    variables = {k: v for k, v in os.environ.items() if k not in _OTHER_REPOSITORY}
    variables |= {"GIT_TERMINAL_PROMPT": "0", **(login or {})}
    settings = list(_FIXED)
    if login:
        helper = f"credential.{login['LOGIN_SERVER']}.helper="
        settings += [helper, helper + _LOGIN_HELPER]
    result = subprocess.run(
        ["git", *(word for setting in settings for word in ("-c", setting)), *words],
        cwd=folder,
        env=variables,
        input=os.fsencode(stdin),
        capture_output=True,
        check=False,
    )
    if result.returncode:
        raise Error(f"git {words[0]} failed: {os.fsdecode(result.stderr).strip()}")
    return os.fsdecode(result.stdout).strip()


class Remote:
    """The repository and the revision in `git+URL@REF`."""

    def __init__(self, typed: str) -> None:
        try:
            url, revision, _ = Git.get_url_rev_and_auth(typed)
        except PipError as error:
            raise Error(str(error)) from None
        self._url, self._revision, self._login = url, revision or "HEAD", {}
        parts = transfer.parts_of(url)
        # A login stays out of command lines, and out of the checkout's settings.
        if parts.scheme in ("http", "https") and "@" in parts.netloc:
            self._url = transfer.without_credentials(url)
            self._login = {
                "LOGIN_SERVER": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
                "LOGIN_USER": urllib.parse.unquote(parts.username or ""),
                "LOGIN_PASSWORD": urllib.parse.unquote(parts.password or ""),
            }

    def _ask(self, folder: Path, *words: str) -> str:
        try:
            return _git(folder, *words, login=self._login)
        except Error as error:
            raise Error(
                f"cannot fetch {self._url}: {error}\nCheck the address and the revision. "
                "A login comes from git's credential helper, ~/.netrc or the URL."
            ) from None

    def resolve(self) -> Commit:
        """What the revision means now. As for pip, a branch counts before a tag."""
        lines = self._ask(Path("/"), "ls-remote", "--", self._url).split("\n")
        refs = {line.partition("\t")[2]: line.partition("\t")[0] for line in lines if line}
        annotated = {name.removesuffix("^{}") for name in refs if name.endswith("^{}")}
        refs = {name: refs.get(name + "^{}", refs[name]) for name in refs if "^" not in name}
        names = [prefix + self._revision for prefix in ("refs/heads/", "refs/tags/", "")]
        commit = next((refs[name] for name in names if name in refs), self._revision.lower())
        if not re.fullmatch(r"[0-9a-f]{4,64}", commit):
            known = [re.sub("^refs/(heads|tags)/", "", name) for name in refs]
            hint = suggest(self._revision, known) if known else ""
            hint = hint if hint.startswith("Did") else "`git ls-remote` lists them."
            raise Error(f"{self._url} has no branch or tag {self._revision}. {hint}")
        history = _git(self.stored(commit), "rev-list", "HEAD").split()
        reached = set(history)
        tags = [name for name in refs if name.startswith("refs/tags/") and refs[name] in reached]
        tags.sort(key=lambda name: (name in annotated, versions.key(name), name))
        return Commit(history[0], tuple((n.removeprefix("refs/tags/"), refs[n]) for n in tags))

    def stored(self, commit: str) -> Path:
        """The store's checkout of a commit, whose hash may be cut short."""
        if not _place(commit).is_dir():
            with store.staging(f"git-{hashlib.sha256(commit.encode()).hexdigest()}") as staged:
                if not _place(commit).is_dir():
                    commit = self._fetch(commit, staged)
        store.note_use(_place(commit))
        return _place(commit)

    def _fetch(self, commit: str, staged: Path) -> str:
        print(f"Fetching {self._url} at {commit[:12]}", file=sys.stderr)
        options = ["--quiet", "--no-checkout", "--filter=blob:none", "--origin=origin"]
        self._ask(staged, "clone", *options, "--", self._url, ".")
        if len(commit) >= 40:  # It may be on no branch, as that of a pull request is.
            self._ask(staged, "fetch", "--quiet", "origin", commit)
        commit = self._ask(staged, "rev-parse", "--verify", f"{commit}^{{commit}}")
        with store.locked(f"trees-{_place(commit).name}"):
            if not _place(commit).is_dir():
                self._ask(staged, "checkout", "--quiet", "--detach", commit)
                self._ask(staged, "submodule", "update", "--quiet", "--init", "--recursive")
                _settle(staged)
                seal.seal(staged, _place(commit).name)
                store.publish(staged, _place(commit))
        return commit


def _place(commit: str) -> Path:
    return store.home() / "trees" / f"git-{commit}"


def _settle(checkout: Path) -> None:
    """Remove what depends on the day of the clone."""
    refs = _git(checkout, "for-each-ref", "--format=delete %(refname)")
    _git(checkout, "update-ref", "--no-deref", "--stdin", stdin=refs + "\n" * bool(refs))
    _git(checkout, "config", "core.abbrev", "7")  # Else it grows with the repository.
    time = int(_git(checkout, "show", "--no-patch", "--no-show-signature", "--format=%ct"))
    files.normalize_modes(checkout)
    for _, entry in files.walk(checkout):
        os.utime(entry, (time, time), follow_symlinks=False)


def _writable_copy(source: str, destination: str) -> None:
    shutil.copy2(source, destination)
    os.chmod(destination, os.stat(destination).st_mode | 0o200)


def unpack(pin: Commit, stored: Path, destination: Path) -> None:
    """Copy a checkout of the store, and give it the pin's tags."""
    shutil.copytree(stored, destination, symlinks=True, copy_function=_writable_copy)
    stream = "".join(
        f"tag {name}\nfrom {commit}\ntagger rules_torch <> {time} +0000\ndata 0\n"
        for time, (name, commit) in enumerate(pin.tags, 1)
    )
    _git(destination, "fast-import", "--quiet", stdin=stream)
