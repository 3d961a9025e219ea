import pytest

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock

PACKAGE = {"name": "a", "version": "1", "file": "a.whl", "sha256": "0" * 64, "size": 1}


def test_every_lock_of_the_repository_is_valid():
    trees = {fetch.tree_path(lock.read(path)) for path in lock.LOCKS.glob("*.json")}
    assert fetch.tree_path(lock.named("bazel")) in trees


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2}, "has format 2, and this rules_torch reads format 1"),
        ({"format": None}, '"format" is missing'),
        ({"kind": "rpm"}, "'rpm', not one of conda, debian, pypi, source"),
        ({"version": 1.1}, '"version" is 1.1, not of type str'),
        ({"include": "a/**"}, "not of type list"),
        ({"packages": []}, "nothing to download"),
        ({"packages": ["a"]}, "expected an object"),
        ({"packages": [PACKAGE | {"sha256": "abc"}]}, "'abc', not 64"),
        ({"packages": [PACKAGE | {"file": "../a.whl"}]}, "not a plain file name"),
        ({"kind": "conda"}, '"subdir" is missing'),
    ],
)
def test_malformed_lock(write_lock, fields, message):
    with pytest.raises(Error, match=message):
        lock.read(write_lock(**{"kind": "pypi", "packages": [PACKAGE]} | fields))


@pytest.mark.parametrize("content", [b"", b"<<<<<<< HEAD", b"[]", b"\xff\xfe"])
def test_damaged_lock_names_the_file_and_the_fix(tmp_path, content):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(Error, match=r"a\.json is not valid.*bump"):
        lock.read(tmp_path / "a.json")


def test_byte_order_mark_is_ignored(write_lock):
    path = write_lock("pypi", packages=[PACKAGE])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert lock.read(path).packages[0].file == "a.whl"
