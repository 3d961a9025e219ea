import hashlib

from rules_torch.actions import identical_headers
from support.packages import tree


def test_only_equal_headers_are_changed(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, text in {"a.h": "same", "sub/a.h": "same", "a.txt": "same", "b.h": "other"}.items():
        (tmp_path / name).write_text(text)
    identical_headers.tell_apart(tmp_path)
    assert sorted(path.read_text() for path in tmp_path.rglob("*.*")) == [
        "other",
        "same",
        "same\n// a.h\n",
        "same\n// sub/a.h\n",
    ]


def test_pytorchs_source_has_no_equal_headers():
    headers = [path for path in tree("pytorch").rglob("*") if path.suffix in (".cuh", ".h", ".hpp")]
    hashes = [hashlib.sha256(path.read_bytes()).digest() for path in headers]
    assert len(set(hashes)) == len(hashes) > 1000
