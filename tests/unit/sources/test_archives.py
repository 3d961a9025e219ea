"""Sources that are files: from an index, a URL or this machine."""

import hashlib
import json
import shutil

import pytest

from rules_torch.errors import Error
from rules_torch.pins.resolve.sdist import OnlyWheelsError
from rules_torch.sources import lock, reader
from rules_torch.sources.resolver import Resolver
from support import archives
from support.file_server import FileServer


def sdist(version):
    return archives.tar({f"demo-{version}/setup.py": version})


def publish(server, *names, python=""):
    for name in names:
        server.files[name] = sdist(name.split("-")[1].removesuffix(".tar.gz"))
        link = f'<a href="/{name}" data-requires-python="{python}">{name}</a>'.encode()
        server.files["simple/demo/"] = server.files.get("simple/demo/", b"") + link
        server.types["simple/demo/"] = "text/html"


def resolve(folder, text, locked=None, pythons=()):
    (folder / "r.txt").write_text(text)
    (spec,) = reader.read([], ["r.txt"], folder).select("3.12")
    return Resolver(json.loads(json.dumps(locked))).resolve(spec, pythons)


def content(source, folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    return (source.unpack(folder / "out") / "setup.py").read_text()


@pytest.mark.parametrize("text", ["demo", "demo>=1,<3", "{url}/demo-1.0.tar.gz"])
def test_a_lock_keeps_the_bytes_and_then_needs_no_network(text, server, tmp_path):
    text = text.format(url=server.url)
    publish(server, "demo-1.0.tar.gz")
    locked = lock.entries([resolve(tmp_path, text)])
    publish(server, "demo-2.0.tar.gz")
    server.requests.clear()
    assert content(resolve(tmp_path, text, locked), tmp_path) == "1.0"
    assert server.requests == []
    shutil.rmtree(tmp_path / "store")
    assert content(resolve(tmp_path, text, locked), tmp_path) == "1.0"
    shutil.rmtree(tmp_path / "store")
    server.files["demo-1.0.tar.gz"] = sdist("other")
    with pytest.raises(Error, match="but the lock says"):
        resolve(tmp_path, text, locked)


def test_a_mirror_serves_what_the_index_has_dropped(server, tmp_path, monkeypatch):
    publish(server, "demo-1.0.tar.gz")
    locked = lock.entries([resolve(tmp_path, "demo")])
    (tmp_path / "store").rename(tmp_path / "old")
    server.files.clear()
    with pytest.raises(Error, match=r"no longer has demo-1\.0\.tar\.gz.*RULES_TORCH_MIRROR"):
        resolve(tmp_path, "demo", locked)
    monkeypatch.setenv("RULES_TORCH_MIRROR", str(tmp_path / "old/downloads"))
    assert resolve(tmp_path, "demo", locked).pin.version == "1.0"


def test_the_version_follows_the_pythons_and_pre(server, tmp_path):
    publish(server, "demo-1.0.tar.gz", "demo-4.0-py3-none-any.whl")
    publish(server, "demo-2.0.tar.gz", "demo-3.0rc1.tar.gz", python="&gt;=3.12")
    assert resolve(tmp_path, "demo", pythons=["3.14t"]).pin.version == "2.0"
    assert resolve(tmp_path, "demo", pythons=["3.11", "3.12"]).pin.version == "1.0"
    assert resolve(tmp_path, "demo\n--pre").pin.version == "3.0rc1"
    with pytest.raises(Error, match=r"demo 2\.0 needs Python >=3\.12"):
        resolve(tmp_path, "demo==2", pythons=["3.11"])


@pytest.mark.parametrize("option", ["-i {url}/simple", "--extra-index-url {url}/simple", "-f own"])
def test_a_files_own_index_counts(option, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/demo-1.0.tar.gz").write_bytes(sdist("1.0"))
    with FileServer() as company:
        publish(company, "demo-1.0.tar.gz")
        source = resolve(tmp_path, f"demo\n{option.format(url=company.url)}")
    assert content(source, tmp_path) == "1.0"
    assert "127.0.0.1" not in json.dumps(lock.entries([source]))


@pytest.mark.parametrize(
    "text",
    ["demo==1.0 --hash=sha512:00 --hash=sha256:{hash}", "{url}/demo-1.0.tar.gz#sha256={hash}"],
)
def test_a_given_hash_is_checked(text, server, tmp_path):
    publish(server, "demo-1.0.tar.gz")
    right = hashlib.sha256(server.files["demo-1.0.tar.gz"]).hexdigest()
    source = resolve(tmp_path, text.format(url=server.url, hash=right.upper()))
    for locked in ({}, lock.entries([source])):
        with pytest.raises(Error, match=f"has the hash sha256:{right}.* not among those given"):
            resolve(tmp_path, text.format(url=server.url, hash="0" * 64), locked)


@pytest.mark.parametrize(("tag", "is_pure"), [("py3-none-any", True), ("cp312-abi3-linux", False)])
@pytest.mark.parametrize("text", ["demo", "{url}/demo-1.0-{tag}.whl"])
def test_wheels_are_no_source(text, tag, is_pure, server, tmp_path):
    publish(server, f"demo-1.0-{tag}.whl")
    with pytest.raises(OnlyWheelsError) as caught:
        resolve(tmp_path, text.format(url=server.url, tag=tag))
    assert caught.value.is_pure == is_pure


@pytest.mark.parametrize("top", ["", "repo-main/"])
def test_a_url_may_have_a_login_and_a_subdirectory(top, server, tmp_path):
    server.login = "Basic bWU6c2VjcmV0"
    server.files["main"] = archives.zipped({f"{top}op/setup.py": "op", f"{top}README": ""})
    url = server.url.replace("//", "//me:secret@") + "/main"
    source = resolve(tmp_path, f"{url}#subdirectory=op")
    assert content(source, tmp_path) == "op"
    assert "secret" not in json.dumps(lock.entries([source]))
    for fragment, message in {"": "with #subdirectory=", "#subdirectory=x": "no folder x"}.items():
        with pytest.raises(Error, match=message):
            content(resolve(tmp_path, url + fragment), tmp_path)


def test_a_web_page_is_no_source(server, tmp_path):
    server.files["team/repo"] = b"<html>"
    with pytest.raises(Error, match=r"no tar or zip archive\. For a repository, write git\+URL"):
        resolve(tmp_path, f"{server.url}/team/repo")


def test_a_local_file_is_pinned_and_a_folder_is_not(tmp_path):
    (tmp_path / "demo-1.0.tar.gz").write_bytes(sdist("1.0"))
    (tmp_path / "setup.py").touch()
    folder = resolve(tmp_path, ".")
    assert folder.unpack(tmp_path / "unused") == tmp_path
    locked = lock.entries([folder, resolve(tmp_path, "./demo-1.0.tar.gz")])
    assert list(locked) == ["./demo-1.0.tar.gz"]
    (tmp_path / "demo-1.0.tar.gz").write_bytes(sdist("edited"))
    with pytest.raises(Error, match="has changed since it was locked"):
        resolve(tmp_path, "./demo-1.0.tar.gz", locked)


@pytest.mark.parametrize(
    "entry", [None, {}, {"file": "../a", "sha256": "0" * 64, "version": ""}, {"file": 1}]
)
def test_a_damaged_lock_is_refused(entry, tmp_path):
    with pytest.raises(Error, match="entry for demo is damaged"):
        resolve(tmp_path, "demo", {"demo": entry})
