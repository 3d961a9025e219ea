"""Fixtures for all tests, and the --full option."""

import os

import pytest

from support.bazel import Bazel, copy_checkout

# No test reads PyTorch's own index.
os.environ["RULES_TORCH_PYTORCH_INDEX"] = ""


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def bazel():
    """Bazel in this checkout, with its usual server and disk cache."""
    return Bazel()


@pytest.fixture
def bazel_in(tmp_path_factory, tmp_path):
    """Return a function that gives Bazel in another workspace, cleaned up after the test.

    It asks for `tmp_path` so that workspaces in there outlive the clean-up.
    """
    started = []

    def start(workspace, startup=(), env=None):
        base = tmp_path_factory.mktemp("output_base")
        started.append(Bazel(workspace, [f"--output_base={base}", *startup], env))
        return started[-1]

    yield start
    for each in started:
        each("clean", "--expunge", check=False)


@pytest.fixture
def checkout(tmp_path):
    """A copy of this checkout, which a test may edit."""
    return copy_checkout(tmp_path / "checkout")


@pytest.fixture
def world(tmp_path, monkeypatch, capsys):
    """Local registries, and a workspace whose manifest is locked against them."""
    from support.registries import World  # Slow to import, and few tests need it.

    world = World(tmp_path, monkeypatch, capsys)
    world.bump("--sync")
    yield world
    world.close()
