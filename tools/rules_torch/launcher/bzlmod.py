"""The configs `bzlmod`, which resolves from the locks with no registry, and `installed`."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from rules_torch.launcher import ROOT, configs, workspace
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import store

_LOCKED = ("bazel_skylib", "platforms", "rules_cc", "rules_license", "rules_python")
# Bazel's built-in module and the ones above depend on these, but a build loads nothing from them.
_UNUSED = ("apple_support", "buildozer", "protobuf", "rules_java", "rules_proto", "zlib")


def is_requested(arguments: Sequence[str]) -> bool:
    """Whether a Bazel command line asks for the config."""
    own = " ".join(takewhile(lambda argument: argument != "--", arguments))
    return bool(re.search(r"(^| )--config[= ]bzlmod( |$)", own))


def _stand_ins() -> Path:
    def fill(staged: Path) -> None:
        (staged / "registry").mkdir()
        for name in _UNUSED:
            (staged / name).mkdir()
            (staged / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')

    folder = store.home() / "bzlmod" / "-".join(_UNUSED)
    store.create(folder, fill)
    return folder


def _offline_flags() -> list[str]:
    folder = _stand_ins()
    modules = {name: fetch.tree(lock.named(name)) for name in _LOCKED}
    modules |= {name: folder / name for name in _UNUSED}
    overrides = [f"--override_module={name}={path}" for name, path in modules.items()]
    return ["--noenable_workspace", f"--registry={(folder / 'registry').as_uri()}", *overrides]


def _installed(root: Path) -> str:
    """Our own rc file, and then the user's, which may use its flags and override its lines."""
    rules = shlex.quote(f"--override_module=rules_torch={ROOT}")
    config = f"common:{workspace.CONFIG} --config=bzlmod {rules}\n"
    home = shlex.quote(os.path.expanduser("~/.bazelrc"))
    return f"{configs.text(root)}{config}import %workspace%/.bazelrc\ntry-import {home}\n"


def rc_file(offline: bool, installed: Path | None) -> Path:
    """Return an rc file of the configs.

    Args:
        offline: Whether the locked rule sets serve. They are too old for Bazel 9.
        installed: The workspace, if it uses the installed rules.
    """
    flags = ["--enable_bzlmod", "--lockfile_mode=off", *(_offline_flags() if offline else [])]
    text = "".join(f"common:bzlmod {shlex.quote(flag)}\n" for flag in flags)
    content = (text + (_installed(installed) if installed else "")).encode()
    folder = store.home() / "bzlmod" / hashlib.sha256(content).hexdigest()[:32]

    def fill(staged: Path) -> None:
        (staged / "bazelrc").write_bytes(content)

    store.create(folder, fill)
    return folder / "bazelrc"
