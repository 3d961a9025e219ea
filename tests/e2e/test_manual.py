"""The manual's commands work as they are printed, for a user who has followed the README."""

import os
import re
import subprocess
import sys

import pytest

from support import ROOT, manual
from support.bazel import copy_checkout
from support.consumers import run

README = ROOT / "README.md"
# The one page whose commands compile nothing.
QUICK = "troubleshooting.md"
# The fixture runs the first, and CI is the second.
INSTALL, TEST = "pip install .", "tools/test"
# These would reach beyond the test's folder: into the home, the shared store or the network.
OUTSIDE = re.compile(
    r"~|\$HOME|[ =]/(?!/)|https?://|grpcs?://|cluster (up|worker)|--trim|--propose"
)


def script(page):
    """Its commands. A build of hours is only analysed."""
    lines = []
    for text, excuse in manual.commands(page):
        if excuse == "takes hours" and text.startswith("rules-torch bazel build "):
            lines.append(f"{text} --nobuild")
        elif not excuse and text not in (INSTALL, TEST):
            lines.append(f'(cd "$CLONE" && {text})' if text.startswith("tools/") else text)
    return "\n".join(lines)


SCRIPTS = {page.name: text for page in manual.PAGES if (text := script(page))}


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """The variables of a shell with an active environment, into which a clone is installed."""
    folder = tmp_path_factory.mktemp("user")
    clone, env = copy_checkout(folder / "clone"), folder / "env"
    run(sys.executable, "-m", "venv", env)
    variables = {"CLONE": clone, "VIRTUAL_ENV": env, "PATH": f"{env}/bin:{os.environ['PATH']}"}
    run("bash", "-c", INSTALL, cwd=clone, **variables)
    return variables


@pytest.fixture
def follow(user, tmp_path):
    """Run commands in a new workspace, up to the first that fails."""

    def follow(commands):
        run("bash", "-c", "rules-torch init", cwd=tmp_path, **user)
        return run("bash", "-exo", "pipefail", "-c", commands, cwd=tmp_path, **user)

    yield follow
    clean = [user["VIRTUAL_ENV"] / "bin/rules-torch", "bazel", "clean", "--expunge"]
    for folder in (tmp_path, user["CLONE"]):
        if (folder / "bazel-out").is_symlink() or folder == tmp_path:
            subprocess.run(clean, cwd=folder, capture_output=True)


def test_the_readme_installs_and_tests_as_we_do():
    assert {(INSTALL, ""), (TEST, "")} <= set(manual.commands(README))
    assert f'/{TEST}" "$@"' in (ROOT / ".ci/run").read_text()


def test_many_commands_are_run_and_all_stay_in_their_folder():
    lines = "\n".join(SCRIPTS.values()).splitlines()
    assert QUICK in SCRIPTS
    assert len(lines) >= 20
    assert [line for line in lines if OUTSIDE.search(line)] == []


@pytest.mark.parametrize(
    "page",
    [pytest.param(name, marks=[] if name == QUICK else pytest.mark.full) for name in SCRIPTS],
)
def test_a_pages_commands_succeed(page, follow):
    assert not OUTSIDE.search(SCRIPTS[page])
    follow(SCRIPTS[page])
