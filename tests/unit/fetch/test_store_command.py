import os
import sys

import pytest

from rules_torch.commands import store as command
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import store
from support import archives


@pytest.fixture
def trees(write_lock, publish):
    """Two trees of a megabyte each. The first was used last."""
    bundles = [
        lock.read(
            write_lock("debian", packages=[publish(f"{n}.deb", archives.deb({n: n * 10**6}))])
        )
        for n in "ab"
    ]
    made = [fetch.tree(bundle) for bundle in bundles]
    os.utime(store._use_record(made[1]), (0, 0))
    return made


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["store", *arguments])
    return command.main()


def test_trim_takes_downloads_and_then_the_tree_that_was_used_longest_ago(trees, home, monkeypatch):
    run(monkeypatch, "--trim=0.002")
    assert not list(home.glob("downloads/*"))
    assert all(tree.exists() for tree in trees)
    run(monkeypatch, "--trim=0.0015")
    assert [tree.exists() for tree in trees] == [True, False]


def test_verify_reads_every_byte(trees, home, monkeypatch, capsys):
    assert run(monkeypatch, "--verify") == 0
    file, before = trees[0] / "a", (trees[0] / "a").stat()
    file.chmod(0o644)
    file.write_text("b" * 10**6)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    next(home.glob("downloads/*/b.deb")).write_text("cut")
    assert run(monkeypatch, "--verify") == 1
    said = capsys.readouterr().out
    assert f"{trees[0]}: 1 of its files changed" in said
    assert "b.deb has another hash" in said
