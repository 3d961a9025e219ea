import json
import subprocess

import pytest

from rules_torch.commands.wheel import options
from rules_torch.launcher import invoke, path_flags
from support import ROOT


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("--disk_cache=cache", "--disk_cache={}/sub/cache"),
        ("--disk_cache ../a=b //:wheel", "--disk_cache={}/sub/../a=b //:wheel"),
        ("--disk_cache=~/cache", "--disk_cache=/home/me/cache"),
        ("--override_module=a=b", "--override_module=a={}/sub/b"),
        ("--credential_helper=*.example=%workspace%/h", "--credential_helper=*.example={}/h"),
        ("--credential_helper=./h", "--credential_helper={}/sub/./h"),
        ("--package_path=a:/b", "--package_path={}/sub/a:/b"),
        ("--disk_cache= --profile=/p --credential_helper=h --copt=a/b --override_module=a=", ""),
    ],
)
def test_a_path_means_what_it_means_in_the_users_folder(tmp_path, monkeypatch, given, meant):
    monkeypatch.setenv("HOME", "/home/me")
    (tmp_path / "MODULE.bazel").touch()
    expected = (meant or given).format(tmp_path).split()
    assert path_flags.with_absolute_paths(given.split(), tmp_path / "sub") == expected


def test_the_flags_of_wheel_and_of_bazel_run(tmp_path, monkeypatch):
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(tmp_path))
    line = ["run", "--disk_cache", "cache", "//tools:repro", "--", "a"]
    monkeypatch.setenv("RULES_TORCH_BAZEL_ARGUMENTS", json.dumps(line))
    expected = [f"--disk_cache={tmp_path}/cache"]
    assert invoke.run_flags() == expected
    assert options.parse([".", "--", "--disk_cache=cache"]).bazel_flags == expected


def test_the_flags_of_release(tmp_path):
    (tmp_path / "release.toml").write_text('[builds.a]\ntargets = ["//:wheel"]\n')
    line = [ROOT / "tools/command", "release", "release.toml", "o", "--dry-run", "--disk_cache=c"]
    assert f" --disk_cache={tmp_path}/c " in subprocess.check_output(line, cwd=tmp_path, text=True)
