import os
import sys

import pytest

from rules_torch.commands import store as command
from rules_torch.launcher import disk_cache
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


def test_a_file_with_several_names_counts_once_and_is_freed_with_the_last(
    home, monkeypatch, capsys
):
    names = [home / part / "a" for part in ("trees/0", "installed/0", "installed/1", "projects/0")]
    for name in names:
        name.parent.mkdir(parents=True)
    with names[0].open("w") as file:
        file.truncate(10**9)
    for name in names[1:]:
        os.link(names[0], name)
    run(monkeypatch, "--trim=1")
    assert capsys.readouterr().out.startswith("Freed 0.0 GB.\n   1.0 GB")
    assert [name.exists() for name in names] == [True, True, True, False]
    run(monkeypatch, "--trim=0")
    assert capsys.readouterr().out.startswith("Freed 1.0 GB.\n   0.0 GB")


@pytest.fixture
def left_by_wheel(home, monkeypatch):
    """Two pooled workspaces, one of the last release, and three results. 100 MB each."""
    monkeypatch.setenv("RULES_TORCH_CACHE_GB", "0.25")
    names = ["projects/my-project/bazel/a", "disk-cache/calls/ab/old", "disk-cache/cas/ab/newer"]
    names += ["disk-cache/calls/ab/newest", "projects/0/bazel/a", "projects/1/bazel/a", "other/a"]
    for age, name in enumerate(names):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        with (home / name).open("w") as file:
            file.truncate(10**8)
        os.utime(home / name, (age, age))
    os.utime(home / "projects/my-project", (0, 0))
    return lambda part: sorted(path.name for path in home.glob(part))


def test_what_wheel_leaves_is_shown_and_trimmed_unless_in_use(left_by_wheel, monkeypatch, capsys):
    run(monkeypatch)
    said = capsys.readouterr().out
    assert said.startswith("   0.7 GB")
    assert "0.3 GB  projects" in said
    assert "0.3 GB  disk-cache" in said
    with store.locked("projects-1"):
        run(monkeypatch, "--trim")
        assert "Freed 0.3 GB" in capsys.readouterr().out
        run(monkeypatch, "--trim=0")
    assert left_by_wheel("projects/*") == ["1"]
    assert left_by_wheel("disk-cache/*/*/*") == ["newer", "newest"]


def test_a_build_trims_old_results_and_workspaces_unasked(left_by_wheel):
    disk_cache.trim_if_due()
    assert left_by_wheel("projects/*") == ["0", "1"]
    assert left_by_wheel("disk-cache/*/*/*") == ["newer", "newest"]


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
