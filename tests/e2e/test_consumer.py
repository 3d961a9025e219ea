"""Another workspace, set up as docs/other-workspaces.md says."""

import base64
import hashlib
import shutil
import subprocess

import pytest

from support import ROOT, canary
from support.bazel import copy_checkout
from support.workspaces import SETUP, import_configs


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """This checkout as a git repository and as a release archive: the arguments for each."""
    folder = copy_checkout(tmp_path_factory.mktemp("release") / "rules_torch")
    archive = folder.parent / "rules_torch.tar.gz"

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)

    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Release")
    git("archive", "-o", archive, "HEAD")
    digest = base64.b64encode(hashlib.sha256(archive.read_bytes()).digest()).decode()
    return {
        "archive": f'urls = ["{archive.as_uri()}"], integrity = "sha256-{digest}"',
        "git": f'remote = "{folder.as_uri()}", commit = "{git("rev-parse", "HEAD").strip()}"',
    }


def write_workspace(folder, mode, origin, arguments):
    shutil.copytree(ROOT / "tests/e2e/consumer", folder)
    if mode == "bzlmod":
        (folder / "MODULE.bazel").write_text(
            'bazel_dep(name = "rules_torch")\n'
            f'{origin}_override(module_name = "rules_torch", {arguments})\n'
        )
        return ["--config=bzlmod"]
    file, rule = {"archive": ("http", "http_archive"), "git": ("git", "git_repository")}[origin]
    (folder / "WORKSPACE").write_text(
        f'load("@bazel_tools//tools/build_defs/repo:{file}.bzl", "{rule}")\n'
        f'{rule}(name = "rules_torch", {arguments})\n{SETUP}'
    )
    return ["--noenable_bzlmod"]


@pytest.mark.parametrize("origin", ["archive", "git"])
@pytest.mark.parametrize("mode", ["workspace", "bzlmod"])
def test_a_workspace_gets_the_rules_and_configs(mode, origin, release, bazel_in, tmp_path):
    folder = tmp_path / "consumer"
    flags = write_workspace(folder, mode, origin, release[origin])
    bazel = bazel_in(folder)
    import_configs(bazel, *flags)

    ran = bazel("run", *flags, "--config=cu121", "--config=sm90", "//:where")
    assert ran.stdout == "where.cu 12010\n"

    if origin == "archive":
        (wheel,) = bazel.outputs("//:wheel", *flags)
        assert canary.requirements(wheel) == ["torch==2.6.0"]
