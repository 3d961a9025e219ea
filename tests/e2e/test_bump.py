"""Real bumps of NCCL, cuDNN and MKL on the canary, and a build with no network."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from rules_torch.commands.bump import add_cuda, branch, move, targets, trial
from rules_torch.launcher import disk_cache
from rules_torch.pins import fetch, lock
from rules_torch.pins.resolve import state
from rules_torch.pins.resolve.registries import Registries
from support import ROOT

pytestmark = pytest.mark.full

CANARY = "@rules_torch//examples/canary:wheel"

# Each entry, two real versions (one of which is not the pinned one), and the locks that it owns.
BUMPS = [
    ("cu121-nccl", ["2.22.3", "2.23.4"], "cu121-nccl"),
    ("cu121-cudnn", ["9.5.1.17", "9.1.1.17"], "cu121-cudnn"),
    ("mkl", ["2025.3.0", "2024.2.2"], "mkl-.*"),
]

WORKSPACE = f"""
local_repository(name = "rules_torch", path = "{ROOT}")
load("@rules_torch//bazel:repositories.bzl", "rules_torch_dependencies")
rules_torch_dependencies(locks = "third_party/locks")
load("@rules_torch_pins//:setup.bzl", "rules_torch_setup")
rules_torch_setup()
"""

# Brings the namespace's loopback up, and makes sure that there is no route out.
ISOLATED = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))
assert not open("/proc/net/route").readlines()[1:]
os.execv(sys.argv[1], sys.argv[1:])
"""


def run(folder, *command):
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def start_repository(folder):
    run(folder, "git", "init", "--quiet", "--initial-branch=main")
    run(folder, "git", "config", "user.name", "test")
    run(folder, "git", "config", "user.email", "test@example.invalid")
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--quiet", "--message=Start")
    if (ROOT / "user.bazelrc").exists():
        shutil.copy(ROOT / "user.bazelrc", folder)


def test_real_bumps_pass_the_canary_as_predicted_and_go_back(checkout):
    start_repository(checkout)
    before = state.load(checkout / "third_party" / "manifest.toml")
    repository, wheels = branch.Repository(checkout, before), []
    with branch.bench(repository) as bench:
        # Each trial starts by undoing the one before it. The last also counts PyTorch's actions.
        for place, (entry, versions, owned) in enumerate([*BUMPS, BUMPS[0]]):
            pinned = before.manifest.entries()[entry][0].version
            version = next(version for version in versions if version != pinned)
            after = move.move(before, targets.parse(before, f"{entry}=={version}"), Registries())
            bump = repository.commit(entry, before, after)
            product = "@rules_torch//:wheel" if place == len(BUMPS) else ""
            flags = ["--config=cu121", "--config=sm90"]
            outcome = bench.test(bump, trial.Plan(CANARY, product, flags))
            print(outcome.text)
            assert outcome.passed
            counts = re.findall(r":wheel` \| (\d+) \| (.+?) \| (.+?) \|", outcome.text)
            total, predicted, executed = counts[0]
            assert 0 < int(predicted) == int(executed) < int(total)
            assert len(counts) == 1 + bool(product)
            wheels += re.findall(r"SHA-256 \| `(\w+)` → `(\w+)`", outcome.text)

            for name in run(checkout, "git", "diff", "--name-only", "main", bump.commit).split():
                assert re.fullmatch(rf"third_party/(manifest.toml|locks/{owned}.json)", name)
            run(checkout, "git", "checkout", "--quiet", bump.commit)
            run(checkout, checkout / "tools" / "command", "bump", f"{entry}=={pinned}")
            assert run(checkout, "git", "diff", "main") == ""
            run(checkout, "git", "checkout", "--quiet", "--force", "main")
    assert len(wheels) == 4 and len({old for old, _ in wheels}) == 1
    assert wheels[0] == wheels[-1]


def test_another_workspace_bumps_through_bazel_and_builds_with_its_own_lock(tmp_path, bazel_in):
    (tmp_path / "third_party" / "locks").mkdir(parents=True)
    (tmp_path / "third_party" / "locks" / ".gitkeep").touch()
    (tmp_path / "WORKSPACE").write_text(WORKSPACE)
    rc = (ROOT / "bazel" / "rules_torch.bazelrc").read_text()
    (tmp_path / ".bazelrc").write_text(
        f"{rc}common --noenable_bzlmod\ntry-import %workspace%/user.bazelrc\n"
    )
    start_repository(tmp_path)
    bazel, bump = bazel_in(tmp_path), ("run", "@rules_torch//tools:bump", "--")
    product = "--product=@rules_torch//examples/canary:archive"
    text = bazel(*bump, "libgomp==14.2.0", "--branch", "--exact", product).stdout
    print(text)
    assert re.search(r":wheel` \| \d+ \| ([1-9]\d*) \| \1 \|", text)
    assert re.search(r":archive` \| \d+ \| [1-9]\d* \| not built \|", text)
    assert run(tmp_path, "git", "diff", "--name-only", "main", "bump/libgomp").split() == [
        "third_party/locks/libgomp.json",
        "third_party/manifest.toml",
    ]
    assert "-> 4.12.2" in bazel(*bump, "pypi-generators:typing-extensions==4.12.2").stdout


def test_the_canary_builds_from_a_vendored_folder_with_no_network(checkout, tmp_path):
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    needed = "bootstrap bazel bazel_skylib platforms rules_cc rules_license rules_python gcc-11 lld"
    needed += " sysroot-2.28 libgomp mkl python-tools python-3.12 pybind11 patchelf pypi-package"
    needed += " pypi-formats"
    run(checkout, "tools/command", "bump", "--vendor", tmp_path / "mirror", *needed.split())
    command = [*unshare, sys.executable, "-c", ISOLATED, "tools/bazel", "--batch"]
    command += [f"--output_base={tmp_path / 'output'}", "build", "//examples/canary:wheel"]
    command += [f"--disk_cache={disk_cache.path()}", "--jobs=1"]
    env = os.environ | {"RULES_TORCH_HOME": str(tmp_path / "store")}
    env["RULES_TORCH_MIRROR"] = str(tmp_path / "mirror")
    result = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert len(list((checkout / "bazel-bin" / "examples" / "canary").rglob("*.whl"))) == 1


@pytest.mark.parametrize("config", ["cu121", "cu124", "cu126", "cu128", "cu130"])
def test_the_release_table_matches_the_toolkit(config):
    bundle = lock.named(f"{config}-toolkit")
    release = state.load(state.OUR_MANIFEST).manifest.releases[bundle.facts["cuda"]]
    assert add_cuda.limits(fetch.tree(bundle)) == (list(release.archs), release.max_gcc)
