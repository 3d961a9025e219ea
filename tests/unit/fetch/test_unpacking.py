"""What each kind of bundle becomes, and what an archive may not do."""

import dataclasses
import importlib.util
import os

import pytest
import rattler  # noqa: F401 - once loaded, it is used in place of the locked copy.

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import archive, files, pip_program, prepare
from support import archives
from support.archives import Link


def test_conda_packages_merge_and_keep_their_licences(write_lock, publish):
    first = {"lib/a.so.1": "a", "lib/a.so": Link("a.so.1"), "info/licenses/COPYING": "free"}
    second = {"lib/b.so": "b", "lib/b.a": "b", "share/x": "x", "info/index.json": "{}"}
    packages = [
        publish(f"{name}-1.0-0.tar.bz2", archives.tar(members, "bz2"), name)
        for name, members in {"a": first, "b": second}.items()
    ]
    path = write_lock("conda", packages=packages, include=["lib/**"], exclude=["**/*.a"])
    tree = fetch.tree(lock.read(path))
    assert archives.listing(tree) == {
        "lib/a.so.1": "a",
        "lib/a.so": "a.so.1",
        "lib/b.so": "b",
        "licenses/a/COPYING": "free",
    }
    assert (tree / "lib/a.so").is_symlink()
    assert not (tree / "share").exists()


@pytest.mark.parametrize("has_pip", [True, False], ids=["pip", "ensurepip"])
def test_pip_fetches_the_locked_wheel_of_any_platform(write_lock, tmp_path, monkeypatch, has_pip):
    info = {
        "demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
        "demo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\n",
    }
    data = {"demo-1.0.data/scripts/tool": "t", "demo-1.0.data/platlib/demo/b.py": "b"}
    wheel, name = archives.zipped({"demo/a.py": "a"} | info | data), "demo-1.0-cp39-abi3-win32.whl"
    (tmp_path / name).write_bytes(wheel)
    (tmp_path / "demo-1.0-py3-none-any.whl").write_bytes(archives.zipped(info))
    settings = {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(tmp_path)}
    for setting, value in settings.items():
        monkeypatch.setenv(f"PIP_{setting}", value)
    if not has_pip:
        real = importlib.util.find_spec
        monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "pip" else real(n))
        assert ".whl" in pip_program.command()[1]
    package = {"name": "demo", "version": "1.0", "file": name} | archives.pin(wheel)
    tree = fetch.tree(lock.read(write_lock("pypi", packages=[package])))
    assert archives.listing(tree) == info | {
        "demo/a.py": "a",
        "demo/b.py": "b",
        "scripts/tool": "t",
    }


@pytest.mark.parametrize(
    "content",
    [
        archives.tar({"../outside": "x"}),
        archives.tar({"a/../../outside": "x"}),
        archives.zipped({"../outside": "x"}),
        archives.tar({"up": Link("..")}),
        archives.tar({"up": Link(".."), "up/outside": "x"}),
        archives.tar({"here": Link("."), "up": Link("here/..")}),
        archives.deb({})[:70],
        b"",
    ],
    ids=["parent", "detour", "zip", "link", "through link", "chain", "cut deb", "empty"],
)
def test_bad_archive_is_refused(tmp_path, content):
    (tmp_path / "archive").write_bytes(content)
    with pytest.raises(Error, match="cannot unpack archive"):
        archive.extract(tmp_path / "archive", tmp_path / "tree")
    assert not (tmp_path / "outside").exists()


def test_absolute_member_is_refused(tmp_path):
    (tmp_path / "archive").write_bytes(archives.tar({f"{tmp_path}/outside": "x"}))
    with pytest.raises(Error, match="lies outside"):
        archive.extract(tmp_path / "archive", tmp_path / "tree")


def test_package_cannot_write_through_another_ones_link(tmp_path):
    for folder in ("tree", "outside", "package/lib"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "tree/lib").symlink_to("../outside")
    with pytest.raises(Error, match="leaves the tree"):
        files.merge(tmp_path / "package", tmp_path / "tree")


@pytest.mark.parametrize(
    ("glob", "kept"),
    [
        ("*.h", ["a.h"]),
        ("**/*.h", ["a.h", "x/a.h", "x/y/a.h"]),
        ("x/**", ["x/a.h", "x/y/a.h"]),
        ("x/*", ["x/a.h"]),
        ("c++/a.c", ["c++/a.c"]),
    ],
)
def test_globs(glob, kept):
    names = ["a.h", "axh", "x/a.h", "x/y/a.h", "xy/a.c", "c++/a.c"]
    assert list(filter(files.selector([glob], []), names)) == kept


def test_key_follows_content_not_name(write_lock, publish, monkeypatch):
    monkeypatch.setitem(prepare.STEPS, "demo", prepare.Step(print, 1))
    bundle = lock.read(write_lock("debian", packages=[publish("a.deb", b"a")], prepare="demo"))
    other = lock.read(write_lock("debian", packages=[publish("a.deb", b"b")]))
    path = fetch.tree_path(bundle)
    assert fetch.tree_path(dataclasses.replace(bundle, name="x", facts={"a": 1})) == path
    for change in ({"packages": other.packages}, {"include": ("a",)}, {"exclude": ("a",)}):
        assert fetch.tree_path(dataclasses.replace(bundle, **change)) != path
    monkeypatch.setitem(prepare.STEPS, "demo", prepare.Step(print, 2))
    assert fetch.tree_path(bundle) != path
    with pytest.raises(Error, match=r"unknown prepare step 'typo'.*demo"):
        fetch.tree_path(dataclasses.replace(bundle, prepare="typo"))
