"""Machines with no apt, company networks, and small disks."""

import base64
import hashlib
import shutil
import time
from types import SimpleNamespace

import pytest

from rules_torch.commands.bump import origins
from rules_torch.errors import Error
from rules_torch.pins import fetch, lock, variants
from rules_torch.pins.fetch import debian, progress
from support import archives, packages

FILES = {"a": "1"}
PACKAGE = archives.deb(FILES)
SHA1 = hashlib.sha1(PACKAGE).hexdigest()


@pytest.fixture
def bundle(write_lock, publish):
    return lock.read(write_lock("debian", packages=[publish("a.deb", PACKAGE) | {"sha1": SHA1}]))


def test_every_pin_has_an_origin_that_lasts():
    # conda-forge and PyPI keep their files. A Debian mirror does not.
    lacking = [
        name
        for name, each in variants.load().bundles.items()
        if (each.kind == "debian" and not all(package.sha1 for package in each.packages))
        or any(origin.type == "debian" and not origin.sha1 for origin in each.origins)
    ]
    assert lacking == []


@pytest.mark.parametrize("has_mirror", [True, False])
def test_a_file_that_no_mirror_has_comes_from_the_snapshots(
    bundle, server, monkeypatch, has_mirror
):
    if not has_mirror:
        monkeypatch.delenv("RULES_TORCH_DEBIAN_MIRROR")
        monkeypatch.setattr(debian, "_apt_mirror", lambda: None)
    server.files = {f"file/{SHA1}": PACKAGE}
    assert archives.listing(fetch.tree(bundle)) == FILES
    assert origins.verify([bundle]) == 0
    server.files = {f"file/{SHA1}": b"other"}
    assert origins.verify([bundle]) == 1


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ("URL/vendor/debian URL/debian-security URL/debian/", "URL/debian/"),
        ("URL/vendor/debian URL/ubuntu", None),
        ("mirror+file:LIST", "URL/debian"),
    ],
)
def test_only_debians_own_source_is_the_mirror(sources, expected, server, tmp_path, monkeypatch):
    server.files["debian/dists/stable/InRelease"] = b"Hash: SHA256\n\nOrigin: Debian\n"
    server.files["vendor/debian/dists/stable/InRelease"] = b"Origin: Debian tools of a vendor\n"
    (tmp_path / "list").write_text(f"# comment\n{server.url}/debian\tpriority:1\n")
    uris = sources.replace("URL", server.url).replace("LIST", str(tmp_path / "list"))
    (tmp_path / "apt-get").write_text(f"#!/bin/sh\nprintf '%s stable\\n' {uris}")
    (tmp_path / "apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert debian._apt_mirror.__wrapped__() == (expected and expected.replace("URL", server.url))


def test_pauses_grow_and_obey_the_server(bundle, server, pauses):
    server.faults, server.retry_after = ["drop", "drop", 429, "drop"], "30"
    fetch.tree(bundle)
    assert pauses == [0.5, 1, 30, 4]


def test_a_login_comes_from_netrc(bundle, server, tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    (tmp_path / "netrc").write_text("secret words")
    with pytest.raises(Error, match="cannot read") as caught:
        fetch.tree(bundle)
    assert "secret" not in str(caught.value)
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    fetch.tree(bundle)
    assert server.logins == ["Basic " + base64.b64encode(b"me:secret").decode()]


@pytest.mark.parametrize("setting", ["variable", "file"])
def test_pips_constraints_do_not_stop_a_pinned_file(setting, write_lock, tmp_path, monkeypatch):
    wheel = packages.wheel(tmp_path / "links", {"demo.py": "", "unused.py": ""})
    (tmp_path / "limits.txt").write_text("demo==2.0")
    (tmp_path / "pip.conf").write_text(f"[global]\nconstraint = {tmp_path}/limits.txt")
    name, file = (
        ("CONSTRAINT", "limits.txt") if setting == "variable" else ("CONFIG_FILE", "pip.conf")
    )
    for key, value in {name: tmp_path / file, "FIND_LINKS": wheel.parent, "NO_INDEX": 1}.items():
        monkeypatch.setenv(f"PIP_{key}", str(value))
    pin = {"name": "demo", "version": "1.0", "file": wheel.name} | archives.pin(wheel.read_bytes())
    bundle = lock.read(write_lock("pypi", packages=[pin], include=["demo.py"]))
    assert archives.listing(fetch.tree(bundle)) == {"demo.py": ""}


def test_a_download_that_cannot_fit_does_not_start(bundle, server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(PACKAGE)))
    with pytest.raises(Error, match=r"needs at least .* store --trim"):
        fetch.tree(bundle)
    assert server.requests == []


@pytest.mark.parametrize(("scale", "unit"), [(1_000_000, "MB"), (1000, "kB")])
def test_long_work_shows_its_progress(tmp_path, monkeypatch, capsys, scale, unit):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.01)
    (tmp_path / "part").write_bytes(bytes(2 * scale))
    with progress.filling(tmp_path, "downloading a", 5 * scale):
        while not (said := capsys.readouterr().err):
            time.sleep(0.01)
    assert said.startswith(f"  downloading a: 2 of 5 {unit}\n")
