"""`rules-torch` as pip and uv install it, in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from support import canary
from support.bazel import Bazel, copy_checkout
from support.consumers import built, environment, run
from support.packages import tree

REGISTRY = os.environ.get("RULES_TORCH_TEST_REGISTRY")
CUDA = ["--config=cu121", "--config=sm90"]


class Installed(Bazel):
    def __init__(self, program, workspace):
        super().__init__(workspace, [f"--output_base={workspace.parent / 'output'}"])
        self.program = program

    def command(self, *arguments):
        return [str(self.program), "bazel", *self.startup, *arguments]


@pytest.fixture(scope="module")
def with_pip(tmp_path_factory):
    """From a built wheel, on the oldest Python that we support."""
    folder = tmp_path_factory.mktemp("pip")
    source = copy_checkout(folder / "source")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    run(tree("host-python") / "bin/python3.9", "-m", "venv", folder / "env")
    run(folder / "env/bin/pip", "install", "--no-index", *folder.glob("*.whl"))
    return folder / "env/bin/rules-torch"


@pytest.fixture(scope="module")
def with_uv(tmp_path_factory):
    """From a git URL."""
    folder = tmp_path_factory.mktemp("uv")
    source = copy_checkout(folder / "source")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        run(*git, *arguments, cwd=source)
    places = {
        "UV_TOOL_DIR": folder,
        "UV_TOOL_BIN_DIR": folder / "bin",
        "UV_CACHE_DIR": folder / "c",
    }
    uv = [tree("pypi-dev") / "scripts/uv", "tool", "install"]
    run(*uv, "--python", environment(folder / "base"), f"git+{source.as_uri()}", **places)
    return folder / "bin/rules-torch"


@pytest.fixture
def workspace_of(tmp_path):
    started = []

    def start(program):
        run(program, "init", tmp_path / "my work")
        started.append(Installed(program, tmp_path / "my work"))
        return started[-1]

    yield start
    for each in started:
        each("clean", "--expunge", check=False)


@pytest.mark.parametrize("way", ["with_pip", "with_uv"])
def test_it_builds_the_checkouts_canary_and_analyses_pytorch(
    way, request, workspace_of, bazel, tmp_path
):
    installed = workspace_of(request.getfixturevalue(way))
    wheel = built(installed, tmp_path / "installed", f"@rules_torch{canary.WHEEL}", *CUDA)
    assert wheel.read_bytes() == built(bazel, tmp_path, canary.WHEEL, *CUDA).read_bytes()
    named = installed("cquery", "--output=files", "@rules_torch//:wheel", *CUDA).stdout
    assert "/torch-2.6.0+cu121-cp312-cp312-manylinux_2_28_x86_64.whl" in named


def test_actions_see_rules_that_are_installed_in_tmp(with_pip, workspace_of):
    """As pip installs a build backend. A result from the cache would show nothing."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        (package,) = with_pip.parents[1].glob("lib/*/site-packages/rules_torch")
        shutil.copytree(package, Path(folder, "rules_torch"))
        installed = workspace_of(with_pip)
        installed.env = {"PYTHONPATH": folder}
        (installed.workspace / "a.c").write_text(f'char a[] = "{uuid.uuid4()}"; int main() {{}}')
        (installed.workspace / "BUILD.bazel").write_text(
            'load("@rules_torch//bazel:defs.bzl", "cpp_binary")\n'
            'cpp_binary(name = "a", srcs = ["a.c"])'
        )
        assert any("Link" in spawn.mnemonic for spawn in installed.executed("//:a"))


@pytest.mark.skipif(not REGISTRY, reason="RULES_TORCH_TEST_REGISTRY names no module registry")
def test_bazel_9_gives_the_same_canary(with_pip, workspace_of, bazel, tmp_path):
    installed = workspace_of(with_pip)
    installed.env = {"RULES_TORCH_BAZEL": "9"}
    flags = [*CUDA, f"--registry={REGISTRY}", "--disk_cache="]
    wheel = built(installed, tmp_path / "installed", f"@rules_torch{canary.WHEEL}", *flags)
    assert "Build label: 9." in installed("version").stdout
    assert wheel.read_bytes() == built(bazel, tmp_path, canary.WHEEL, *CUDA).read_bytes()


def test_it_has_a_version_and_one_help_page(with_pip):
    (info,) = with_pip.parents[1].glob("lib/*/site-packages/rules_torch-*.dist-info")
    assert run(with_pip, "--version") == f"rules-torch {info.stem.partition('-')[2]}\n"
    page = run(with_pip, "--help")
    assert "  wheel " in page
    assert "  bench " not in page


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rules-torch re", "release report repro"),
        ("rules-torch wheel . --to", "--torch --torch-requirement"),
        ("rules-torch bazel build --config=cu13", "cu130 cu132"),
    ],
)
def test_bash_completes_it(with_pip, line, offered):
    script = 'eval "$(rules-torch completion bash)"; _rules_torch; echo "${COMPREPLY[*]}"'
    variables = {"COMP_LINE": line, "COMP_POINT": len(line)}
    path = f"{with_pip.parent}:{os.environ['PATH']}"
    assert run("bash", "-c", script, PATH=path, **variables) == f"{offered}\n"


def test_init_changes_no_file_of_another_workspace(with_pip, tmp_path):
    (tmp_path / "WORKSPACE").write_text("mine")
    result = subprocess.run([with_pip, "init", tmp_path], capture_output=True, text=True)
    assert "has its own WORKSPACE" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["WORKSPACE"]
