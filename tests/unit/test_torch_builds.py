"""The builds of a torch on PyTorch's own index, for which a local server stands."""

import pytest

from rules_torch.commands.bump import on_demand
from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins import fetch, matrix, variants
from rules_torch.pins.resolve import state
from support import ROOT
from support.file_server import FileServer
from support.torches import FILES, publish

VARIABLE = "RULES_TORCH_PYTORCH_INDEX"


def build(version, machine="x86_64"):
    cuda = variants.version_of(version.partition("+")[2])
    return version, "cp312", machine, FILES | {"torch/version.py": f"cuda = '{cuda}'"}


@pytest.fixture
def folder(world, monkeypatch):
    """The lock folder of a user's workspace, over our own locks."""
    for version in ("2.6.0+cu126", "2.13.0+cu126", "2.13.1+cu126", "2.16.0+cu126", "2.13.0+cu129"):
        publish(world.served / "whl" / version[-5:], build(version))
    monkeypatch.setenv(VARIABLE, f"{world.url}/whl")
    monkeypatch.setattr(state, "OUR_MANIFEST", ROOT / "third_party/manifest.toml")
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(world.served.with_name("user")))
    return world.served.with_name("user") / "third_party/locks"


def rows(known, names, cudas):
    found, left_out = matrix.combinations(known, names, cudas, ["3.12"])
    return [(each.torch.bundle.version, each.cuda) for each in found], left_out


def test_a_lock_names_no_host_and_is_fetched_from_any_mirror(world, folder, monkeypatch):
    assert "--torch=2.13-cu126\n" in world.bump("--add-torch", "2.13.0+cu126")
    assert "agree" in world.bump("--check")
    assert not any("127.0.0.1" in path.read_text() for path in folder.parent.rglob("*.*"))
    monkeypatch.setenv(VARIABLE, str((world.served / "whl").rename(world.served / "mirror")))
    bundle = variants.load(folder).torches["2.13-cu126"].bundle
    monkeypatch.setenv("RULES_TORCH_HOME", str(folder / "empty store"))
    assert (fetch.tree(bundle) / "torch/version.py").read_text() == "cuda = '12.6'"
    monkeypatch.setenv("RULES_TORCH_HOME", str(folder / "another"))
    wheel = pip_environments.torch_wheel(bundle.version, bundle.facts["wheels"]["3.12"])
    assert wheel.startswith(str(folder / "another/downloads"))


def test_a_build_moves_only_within_its_series(world, folder):
    world.bump("--add-torch", "2.13.0+cu126")
    assert "2.13.0+cu126 -> 2.13.1+cu126" in world.bump("torch-2.13-cu126")


def test_pips_index_is_asked_first(world, folder, monkeypatch):
    publish(world.served / "simple", build("2.12.1+cu126"))
    monkeypatch.setenv(VARIABLE, "")
    assert "--torch=2.12-cu126\n" in world.bump("--add-torch", "2.12+cu126")
    with pytest.raises(Error, match=f"{VARIABLE} is empty. Unset it"):
        world.bump("--add-torch", "2.13+cu126")


def test_a_matrix_gets_every_build_that_exists(world, folder):
    cudas = ["12.4", "12.6", "cu129", "13.0"]
    known, names = on_demand.torches(folder, ["2.6", "2.13"], cudas)
    found, left_out = rows(known, names, cudas)
    assert found == [
        ("2.6.0", "cu124"),
        ("2.6.0+cu126", "cu126"),
        ("2.6.0", "cu129"),
        ("2.13.0+cu126", "cu126"),
        ("2.13.0+cu129", "cu129"),
        ("2.13.0", "cu130"),
    ]
    assert [why.rpartition(" ")[2] for why in left_out] == ["cu130", "cu124"]
    assert rows(variants.load(folder), names, cudas) == (found, left_out)
    assert "agree" in world.bump("--check")


def test_the_abi_is_that_of_the_build(folder):
    with pytest.raises(Error, match=r"another C\+\+ ABI than torch 2\.6\.0\+cu126, which is not"):
        rows(variants.load(), ["2.6"], ["12.6"])
    known, names = on_demand.torches(folder, ["2.6"], ["12.6"], write=False)
    old, new = matrix.combinations(known, names, ["12.4", "12.6"], ["3.12"])[0]
    assert ("--cxx11_abi=false" in old.flags(), "--cxx11_abi=true" in new.flags()) == (True, True)
    assert not folder.parent.exists()


@pytest.mark.parametrize("typed", ["2.13+cu126", "2.13.0+cu126"])
def test_a_build_may_be_named_and_is_pinned_once(typed, folder, monkeypatch):
    for _ in range(2):
        known, names = on_demand.torches(folder, [typed], [])
        assert rows(known, names, []) == ([("2.13.0+cu126", "cu126")], [])
        monkeypatch.setenv(VARIABLE, "")


@pytest.mark.parametrize("status", [403, 404])
def test_a_build_that_does_not_exist(status, world, folder, monkeypatch):
    with pytest.raises(Error, match=r"no torch 2\.9\+cu126\. Its newest are: 2\.6\.0\+cu126, "):
        world.bump("--add-torch", "2.9+cu126")
    with FileServer() as bucket:
        bucket.files, bucket.faults = {"cu124/torch/": b""}, [status]
        monkeypatch.setenv(VARIABLE, bucket.url)
        assert on_demand.torches(folder, ["2.13"], ["12.4"])[1] == ["2.13"]
    assert bucket.requests == ["cu124/torch/"]
    assert not folder.parent.exists()


def test_an_index_that_cannot_be_reached_leaves_nothing_out_unasked(folder, monkeypatch):
    with FileServer() as gone:
        monkeypatch.setenv(VARIABLE, gone.url)
    with pytest.raises(Error, match=f"2.13.0.cu126.* set {VARIABLE} to an empty text"):
        on_demand.torches(folder, ["2.13"], ["12.6", "13.0"])
    monkeypatch.setenv(VARIABLE, "")
    cudas = ["12.6", "13.0"]
    assert rows(*on_demand.torches(folder, ["2.13"], cudas), cudas)[0] == [("2.13.0", "cu130")]
