"""Make `--config=bzlmod` resolve from the locks, with no module registry."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path

from rules_torch import fetch, lock
from rules_torch.fetch import store

_LOCKED = ("bazel_skylib", "platforms", "rules_cc", "rules_license", "rules_python")
# Bazel's built-in module and the ones above depend on these, but a build loads nothing from them.
_UNUSED = ("apple_support", "buildozer", "protobuf", "rules_java", "rules_proto", "zlib")


def is_requested(arguments: Sequence[str]) -> bool:
    """Whether a Bazel command line asks for the config."""
    own = list(takewhile(lambda argument: argument != "--", arguments))
    return "--config=bzlmod" in own or ("--config", "bzlmod") in pairwise(own)


def offline_rc() -> Path:
    """Return an rc file that adds an empty registry and a local copy of each module."""
    trees = {name: fetch.tree(lock.named(name)) for name in _LOCKED}
    key = hashlib.sha256(repr(trees).encode() + Path(__file__).read_bytes()).hexdigest()[:32]
    folder = store.home() / "bzlmod" / key

    def fill(staged: Path) -> None:
        (staged / "registry").mkdir()
        for name in _UNUSED:
            (staged / name).mkdir()
            (staged / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')
        modules = {**trees, **{name: folder / name for name in _UNUSED}}
        flags = ["--enable_bzlmod", "--noenable_workspace", "--lockfile_mode=off"]
        flags.append(f"--registry={(folder / 'registry').as_uri()}")
        flags += [f"--override_module={name}={path}" for name, path in modules.items()]
        lines = (f"common:bzlmod {shlex.quote(flag)}\n" for flag in flags)
        (staged / "bazelrc").write_text("".join(lines))

    store.create(folder, fill)
    return folder / "bazelrc"
