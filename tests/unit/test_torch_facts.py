"""Reading a torch's build settings from its wheel, and pinning another torch."""

import json
from urllib.parse import quote

import pytest

from rules_torch.actions import check_torch_lock
from rules_torch.errors import Error
from rules_torch.formats import torch_wheel as reader
from rules_torch.pins import fetch, lock, variants
from support import ROOT
from support.torches import FILES, publish


def facts(**changes):
    return reader.facts(lambda name: changes.get(name.rpartition("/")[2][:6], FILES[name]).encode())


def test_facts_come_from_the_files_and_a_wrong_lock_names_both_sides():
    assert facts() == {
        "archs": "7.5;9.0a;12.0+PTX",
        "cuda": "12.8",
        "cxx11_abi": True,
        "cxx_standard": "20",
        "nvcc_flags": ["-DA", "-DB"],
        "pybind11": {"COMPILER_TYPE": "_gcc", "STDLIB": "_libstdcpp", "BUILD_ABI": "_cxxabi1016"},
    }
    assert not facts(libc10="_ZN3c106DeviceC1ERKSs\0_ZNSt7__cxx1112basic_string")["cxx11_abi"]
    with pytest.raises(ValueError, match="no GPU architecture"):
        facts(libtor="")
    with pytest.raises(Error, match="cxx11_abi is false in the lock, and true in the wheel"):
        check_torch_lock.check(facts() | {"cxx11_abi": False}, facts())


def test_every_series_is_pinned_with_its_cuda():
    known = variants.load()
    assert list(known.torches) == [f"2.{minor}" for minor in range(6, 17)]
    assert {torch.cuda for torch in known.torches.values()} <= set(known.cudas)


@pytest.fixture
def world(world):
    recipes = (ROOT / "third_party/recipes/extensions.toml").read_text()
    (world.manifest.parent / "recipes/ours.toml").write_text(recipes)
    publish(world.served / "simple", ("2.9.0",), ("2.9.1",), ("2.9.1", "cp314t"), ("2.10.0rc1",))
    return world


def locked(world, name):
    return world.manifest.parent / "locks" / f"torch-{name}.json"


def test_a_series_gets_its_newest_release_and_an_older_one_its_own_name(world):
    assert "--torch=2.9\n" in world.bump("--add-torch", "2.9")
    found = json.loads(locked(world, "2.9").read_text())
    assert (found["version"], found["facts"]["pythons"]) == ("2.9.1", ["3.12", "3.14t"])
    assert found["facts"]["installs"] == ["cudart", "cufft"]
    assert "--torch=2.9.0\n" in world.bump("--add-torch", "2.9.0")
    assert "agree" in world.bump("--check")
    with pytest.raises(Error, match=r"pinned already\. Use --torch=2\.9\."):
        world.bump("--add-torch", "2.9.1")


@pytest.mark.parametrize("origin", ["index", "url", "file"])
def test_another_origin_is_locked_and_fetched(world, origin):
    publish(world.served / "other", ("2.9.1+cu126",))
    (file,) = world.served.glob("other/torch/*.whl")
    arguments = {
        "index": ["2.9", f"--index={world.url}/other"],
        "url": [f"{world.url}/other/torch/{quote(file.name)}"],
        "file": [file],
    }
    assert "--torch=2.9-cu126\n" in world.bump("--add-torch", *arguments[origin])
    assert "agree" in world.bump("--check")
    tree = fetch.tree(lock.read(locked(world, "2.9-cu126")))
    assert [path.name for path in tree.iterdir()] == ["torch"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("2.99", "nearest are 2.9.0"),
        ("latest", "is no torch version"),
        ("missing.whl", "there is no file"),
        ("http://me:secret@127.0.0.1/torch.whl", "holds a login"),
    ],
)
def test_a_bad_torch_changes_nothing(world, typed, message):
    before = world.files()
    with pytest.raises(Error, match=message):
        world.bump("--add-torch", typed)
    assert world.files() == before


def test_the_list_notices_a_new_torch_and_cuda(world):
    world.bump("--add-torch", "2.9")
    publish(world.served / "simple", ("2.11.0",))
    news = [line.split()[0] for line in world.bump("--list").splitlines() if "new: " in line]
    assert news == ["torch-2.11", "cu124"]
