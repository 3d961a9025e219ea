"""What was written against the last release works unchanged. That release comes from git."""

import io
import json
import re
import subprocess
import sys
import tarfile

import pytest

from rules_torch.pins import lock
from support import ROOT
from support.consumers import run
from support.workspaces import SETUP

RELEASED = "5f42d12"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {RELEASED}: run `git fetch --unshallow`")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def test_its_locks_open_whole(released):
    paths = sorted(released.glob("third_party/locks/*.json"))
    assert len(paths) > 100
    for path in paths:
        bundle, text = lock.read(path), path.read_text()
        hashes = {each.sha256 for each in (bundle, *bundle.packages, *bundle.origins)} - {""}
        hashes |= set(re.findall(r'"sha256": "(\w+)"', json.dumps(bundle.facts)))
        assert hashes == set(re.findall(r'"sha256": "(\w+)"', text)), path.name


def test_its_commands_take_all_their_options(released):
    def options(root, name):
        page = run(sys.executable, root / "tools/command", name, "--help", cwd=root)
        return set(re.findall(r"(?m)^  (?:-\w.*?, )?(--[\w-]+)", page))

    listed = run(sys.executable, released / "tools/command", "--help")
    names = set(re.findall(r"(?m)^  (\w+)  ", listed)) - {"bazel"}
    assert len(names) == 19
    lost = {name: options(released, name) - options(ROOT, name) for name in names}
    assert {name: each for name, each in lost.items() if each} == {}


def test_its_examples_build_with_its_locks_and_rc_file(released, bazel_in, tmp_path):
    folder = tmp_path / "user"
    for path in [*released.glob("examples/**/*"), *released.glob("third_party/locks/*")]:
        if path.is_file():
            # As a user's copy of an example names our labels.
            text = re.sub(r'"//(bazel|third_party|tool)', r'"@rules_torch//\1', path.read_text())
            (folder / path.relative_to(released)).parent.mkdir(parents=True, exist_ok=True)
            (folder / path.relative_to(released)).write_text(text)
    setup = SETUP.replace("dependencies()", 'dependencies(locks = "third_party/locks")')
    repository = f'local_repository(name = "rules_torch", path = "{ROOT}")'
    (folder / "WORKSPACE").write_text(repository + setup)
    rc = (released / "bazel/rules_torch.bazelrc").read_text()
    (folder / ".bazelrc").write_text(f"{rc}common --noenable_bzlmod\n")
    bazel = bazel_in(folder)

    names = [bazel.outputs(f"//examples/{e}:wheel")[0].name for e in ("canary", "extension")]
    assert [re.sub(r"-[\d.]+", "", name) for name in names] == [
        "canary+cpu-cp312-cp312-manylinux_2_28_x86_64.whl",
        "swish+cpu.torch2.6-cp312-cp312-manylinux_2_28_x86_64.whl",
    ]
    commands = re.findall(r'(?m)^ {8}"(\w+)",', (released / "tools/BUILD.bazel").read_text())
    targets = ["//examples/...", "@rules_torch//:wheel"]
    targets += [f"@rules_torch//tools:{name}" for name in commands]
    bazel("build", "--nobuild", *targets, "--config=cu121", "--config=sm90")


@pytest.mark.parametrize("manifest", ["release.toml", "examples/canary/release.toml"])
def test_its_release_manifests_give_the_same_builds(released, manifest, tmp_path):
    before, now = (
        run(root / "tools/command", "release", released / manifest, tmp_path, "--dry-run", cwd=root)
        for root in (released, ROOT)
    )
    assert now == before
