"""The CPU wheel, installed by pip into a new environment.

Building it takes hours. Set RULES_TORCH_WHEEL to a wheel for Python 3.12 to test that one instead.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

PROGRAMS = Path(__file__).with_name("pytorch")


@pytest.fixture(scope="module")
def run(bazel, tmp_path_factory):
    """Return a function that runs a program of pytorch/ with the wheel, and returns its result."""
    wheel = os.environ.get("RULES_TORCH_WHEEL") or bazel.outputs("//:wheel")[0]
    folder = tmp_path_factory.mktemp("environment")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    python = folder / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    subprocess.run([*install, Path(wheel).absolute(), "numpy", "onnx"], check=True, env=env)

    def run(program):
        command = [python, PROGRAMS / program]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_convolutional_net_learns(run):
    result = run("train.py")
    assert result["last_loss"] < result["first_loss"] / 5
    assert result["accuracy"] > 0.9


def test_two_processes_all_reduce_over_gloo(run):
    assert run("all_reduce.py") == [[3.0, 30.0], [3.0, 30.0]]


def test_each_library_gives_right_numbers(run):
    errors = run("libraries.py")
    assert len(errors) >= 10
    assert {name: error for name, error in errors.items() if not error < 1e-6} == {}
