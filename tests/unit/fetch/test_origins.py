"""Source bundles, their origins, and the mirror."""

import shutil

import pytest

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import source
from support import archives

KEPT = {"LICENSE": "free", "src/a.c": "#!a"}
MAKERS = archives.tar(
    {f"demo-1.0/{name}": text for name, text in KEPT.items()}
    | {"demo-1.0/src/BUILD.bazel": "theirs", "demo-1.0/docs/a.md": "only here"}
)
DEBIAN = archives.deb({f"./usr/share/demo/{name}": text for name, text in KEPT.items()})


@pytest.fixture
def bundle(tmp_path, server, write_lock):
    for name, text in KEPT.items():
        (tmp_path / "kept" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "kept" / name).write_text(text)
    server.files = {"v1.0.tar.gz": MAKERS, "pool/demo_1.0+ds.deb": DEBIAN}
    origins = [
        {"type": "url", "url": f"{server.url}/v1.0.tar.gz", "strip": "*"},
        {"type": "debian", "path": "pool/demo_1.0+ds.deb", "strip": "usr/share/demo"},
    ]
    origins[1] |= archives.pin(DEBIAN)
    sha256 = source.content_hash(tmp_path / "kept")
    return lock.read(write_lock("source", sha256=sha256, origins=origins, exclude=["docs/**"]))


def test_first_origin_is_enough(bundle, server):
    tree = fetch.tree(bundle)
    assert archives.listing(tree) == KEPT
    assert (tree / "src/a.c").stat().st_mode & 0o777 == 0o444
    assert server.requests == ["v1.0.tar.gz"]


@pytest.mark.parametrize(
    "served",
    [None, b"<html>sign in</html>", MAKERS[:-40], archives.tar({"x/LICENSE": "other"})],
    ids=["missing", "no archive", "truncated", "other files"],
)
def test_second_origin_gives_the_same_tree(bundle, server, served):
    del server.files["v1.0.tar.gz"]
    if served:
        server.files["v1.0.tar.gz"] = served
    assert archives.listing(fetch.tree(bundle)) == KEPT
    assert server.requests == ["v1.0.tar.gz", "pool/demo_1.0+ds.deb"]


def test_error_lists_every_origin(bundle, server):
    server.files = {"v1.0.tar.gz": archives.tar({"x/LICENSE": "other"})}
    with pytest.raises(Error, match=rf"(?s)lock says {bundle.sha256}.*ds\.deb: HTTP 404.*_MIRROR"):
        fetch.tree(bundle)


@pytest.mark.parametrize("missing", ["v1.0.tar.gz", "pool/demo_1.0+ds.deb"])
def test_tree_is_made_again_offline(bundle, server, missing):
    del server.files[missing]
    shutil.rmtree(fetch.tree(bundle))
    server.requests.clear()
    assert archives.listing(fetch.tree(bundle)) == KEPT
    assert server.requests == []


def test_another_store_serves_as_mirror(bundle, server, home, tmp_path, monkeypatch):
    fetch.tree(bundle)
    monkeypatch.setenv("RULES_TORCH_MIRROR", str(home / "downloads"))
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "second"))
    assert archives.listing(fetch.tree(bundle)) == KEPT
    assert len(server.requests) == 1


def test_mirror_is_asked_before_any_origin(bundle, server, monkeypatch):
    server.files["mirror/demo_1.0+ds.deb"] = DEBIAN
    monkeypatch.setenv("RULES_TORCH_MIRROR", f"{server.url}/mirror/")
    assert archives.listing(fetch.tree(bundle)) == KEPT
    assert all(path.startswith("mirror/") for path in server.requests)


def test_wrong_file_on_the_mirror_is_passed_over(bundle, tmp_path, monkeypatch):
    (tmp_path / "v1.0.tar.gz").write_bytes(archives.tar({"x/LICENSE": "other"}))
    monkeypatch.setenv("RULES_TORCH_MIRROR", str(tmp_path))
    assert archives.listing(fetch.tree(bundle)) == KEPT


def test_mirror_password_is_sent_but_not_shown(bundle, server, monkeypatch):
    server.files = {}
    monkeypatch.setenv("RULES_TORCH_MIRROR", server.url.replace("//", "//me:sesame@"))
    with pytest.raises(Error) as raised:
        fetch.tree(bundle)
    assert "sesame" not in str(raised.value)
    assert server.logins[0] == "Basic bWU6c2VzYW1l"
    assert server.logins[-1] is None


def test_content_hash_sees_names_contents_and_links_only(tmp_path):
    def hash_of(members):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for name, content in members.items():
            is_link = isinstance(content, archives.Link)
            (folder / name).symlink_to(content) if is_link else (folder / name).write_text(content)
        return folder, source.content_hash(folder)

    cases = [{"a": "x"}, {"b": "x"}, {"a": "y"}, {"a": archives.Link("x")}, {"a": "x", "b": ""}]
    assert len({hash_of(case)[1] for case in cases}) == len(cases)
    folder, before = hash_of({"a": "x"})
    (folder / "a").chmod(0o700)
    (folder / "empty").mkdir()
    assert source.content_hash(folder) == before
