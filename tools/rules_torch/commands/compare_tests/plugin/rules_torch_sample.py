"""A pytest plugin that runs a seeded share of the tests, and ends one that takes too long."""

import faulthandler
import hashlib
import os
from typing import Any


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--share", type=float, default=1.0)
    parser.addoption("--share-seed", default="0")
    parser.addoption("--only", help="a file of names such as TestTorch::test_add, one a line")
    parser.addoption("--most-seconds", type=float, default=0)


def is_drawn(name: str, seed: str, share: float) -> bool:
    """Whether a test is in the sample. That depends on no other test, so two wheels agree on it."""
    return int(hashlib.sha256(f"{seed} {name}".encode()).hexdigest()[:8], 16) < share * 2**32


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    named = [(item.nodeid.partition("::")[2], item) for item in items]
    if config.option.only:
        with open(config.option.only, encoding="utf-8") as file:
            wanted = set(file.read().splitlines())
        named = [(name, item) for name, item in named if name in wanted]
    seed, share = config.option.share_seed, config.option.share
    items[:] = [item for name, item in named if is_drawn(name, seed, share)]


# pytest captures the usual descriptor while a test runs.
_STDERR = os.dup(2)


def pytest_runtest_setup(item: Any) -> None:
    # xdist reports the test of a worker that has ended as failed, and starts another worker.
    if seconds := item.config.option.most_seconds:
        faulthandler.dump_traceback_later(seconds, exit=True, file=_STDERR)


def pytest_runtest_logfinish() -> None:
    faulthandler.cancel_dump_traceback_later()
