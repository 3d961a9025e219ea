"""A workspace of cheap actions that loads nothing, but has the remote configs of rules_torch."""

import re
import shutil

from rules_torch.pins import fetch, lock
from support import ROOT

_CONFIGS = ("common:ci ", "common:remote ", "common:remote-cache ")


def create(folder, major="7"):
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/e2e/chain/step.bzl", folder)
    shutil.copy(ROOT / "tests/e2e/chain/chain.BUILD", folder / "BUILD.bazel")
    lines = (ROOT / "bazel/rules_torch.bazelrc").read_text().splitlines()
    lines = [line for line in lines if line.startswith(_CONFIGS)]
    if major == "7":
        (folder / "WORKSPACE").touch()
        lines.append("common --noenable_bzlmod")
    else:
        (folder / "MODULE.bazel").touch()
        lines += [f"common {flag}" for flag in _without_registry(folder / "modules")]
    (folder / ".bazelrc").write_text("\n".join([*lines, "try-import %workspace%/user.bazelrc\n"]))
    return folder


def _without_registry(folder):
    """Bazel 9 resolves the modules that its own tools name, though the chain uses only one."""
    (tools,) = fetch.tree(lock.named("bazel-9")).glob("share/*/*/*/embedded_tools/MODULE.bazel")
    for name in re.findall(r'bazel_dep\(name = "(\S*)"(?!.*= None)', tools.read_text()):
        (folder / name).mkdir(parents=True)
        (folder / name / "MODULE.bazel").write_text(f'module(name = "{name}")')
        path = fetch.tree(lock.named(name)) if name == "platforms" else folder / name
        yield f"--override_module={name}={path}"
    yield f"--registry={folder.as_uri()} --lockfile_mode=off"
