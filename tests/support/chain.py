"""A workspace of cheap actions that loads nothing, but has the remote configs of rules_torch."""

import shutil

from support import ROOT

_CONFIGS = ("common:ci ", "common:remote ", "common:remote-cache ")


def create(folder):
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/e2e/chain/step.bzl", folder)
    shutil.copy(ROOT / "tests/e2e/chain/chain.BUILD", folder / "BUILD.bazel")
    (folder / "WORKSPACE").touch()
    lines = (ROOT / "bazel/rules_torch.bazelrc").read_text().splitlines()
    lines = ["common --noenable_bzlmod", *(line for line in lines if line.startswith(_CONFIGS))]
    (folder / ".bazelrc").write_text("\n".join([*lines, "try-import %workspace%/user.bazelrc\n"]))
    return folder
