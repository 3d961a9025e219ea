"""Patches as people write them, and a store that they cannot change."""

import subprocess

import pytest

from rules_torch.errors import Error
from rules_torch.formats import patches
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import own_source, seal
from support import ROOT

BEFORE = "one\ntwo\n\nthree\n"
AFTER = b"one\n2\n\nthree\n"
HUNK = "@@ -1,4 +1,4 @@\n one\n-two\n+2\n \n three\n"
GIT = f"--- a/src/a.c\n+++ b/src/a.c\n{HUNK}"


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree/src").mkdir(parents=True)
    for name in ("a.c", "é b.c"):
        (tmp_path / "tree/src" / name).write_text(BEFORE)
    return tmp_path / "tree"


def apply(tree, files):
    folder = tree.with_name("patches")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    patched, unused = patches.apply_folder(folder, tree)
    return patched.files, [path.name for path in unused]


@pytest.mark.parametrize(
    "text",
    [
        GIT,
        "\ufeff" + GIT.replace("\n", "\r\n"),
        GIT.replace("\n \n", "\n\n").rstrip(),
        GIT.replace("-1,4 +1,4", "-9,4 +9,4"),
        f"--- src/a.c\n+++ src/a.c\n{HUNK}",
        f"--- src/a.c.orig\t2025-01-01\n+++ src/a.c 2025-01-01 10:00:00\n{HUNK}",
        f"Index: x/src/a.c\n===\n--- x.orig/src/a.c\n+++ x/src/a.c\n{HUNK}",
        f"--- /home/me/x/src/a.c\n+++ /home/me/y/src/a.c\n{HUNK}",
        f"diff --git i/src/a.c w/src/a.c\n--- i/src/a.c\n+++ w/src/a.c\n{HUNK}",
    ],
)
def test_every_spelling_of_one_change(tree, text):
    assert apply(tree, {"a.DIFF": text}) == ({"src/a.c": AFTER}, [])


def test_what_git_format_patch_writes(tree):
    def git(*arguments):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=tree, check=True, capture_output=True)

    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    (tree / "src/é b.c").write_bytes(AFTER.rstrip())
    (tree / "src/a.c").rename(tree / "moved.c")
    (tree / "empty").touch()
    git("add", "-A")
    git("commit", "-m", "Change\n\n--- a line of the message")
    git("format-patch", "--cover-letter", "-1", "-o", "../patches")
    git("reset", "--hard", "HEAD~")
    assert apply(tree, {}) == (
        {"src/é b.c": AFTER.rstrip(), "src/a.c": None, "moved.c": BEFORE.encode(), "empty": b""},
        ["0000-cover-letter.patch"],
    )


def test_a_file_keeps_its_line_ends_and_a_copy_its_original(tree):
    (tree / "src/a.c").write_bytes(BEFORE.replace("\n", "\r\n").encode())
    copy = "diff --git a/src/a.c b/b.c\ncopy from src/a.c\ncopy to b.c\n"
    copy += GIT.replace("b/src/a.c", "b/b.c")
    assert apply(tree, {"a.patch": copy})[0] == {"b.c": AFTER.replace(b"\n", b"\r\n")}


def test_the_oldest_host_python_applies_a_patch(tmp_path, monkeypatch):
    monkeypatch.undo()  # The machine's own store.
    (tmp_path / "patches").mkdir()
    (tmp_path / "patches/a.patch").write_text("--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+text\n")
    (tmp_path / "out").mkdir()
    python = fetch.tree(lock.named("host-python")) / "bin/python3"
    command = [python, "-B", ROOT / "tools/rules_torch/pins/fetch/__main__.py", "lay-out"]
    command += [lock.LOCKS / "psimd.json", "--patches=../patches"]
    subprocess.run(command, cwd=tmp_path / "out", check=True)
    assert (tmp_path / "out/new").read_text() == "text\n"


def test_a_series_gives_the_files_their_order_and_level(tree):
    second = "--- src/a.c\n+++ src/a.c\n@@ -2 +2 @@\n-2\n+zwei\n"
    files = {"series": "# Why\nsub/z  # first\n\na.patch -p0\n", "sub/z": GIT, "a.patch": second}
    assert apply(tree, files | {"off.patch": GIT}) == (
        {"src/a.c": b"one\nzwei\n\nthree\n"},
        ["off.patch"],
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.patch": "not a patch"}, "not a unified diff"),
        ({"a.txt": GIT}, "has no .patch or .diff file"),
        ({"a.patch": GIT.replace("src/a.c", "../a.c")}, "outside the source"),
        ({"a.patch": GIT.replace("a.c", "b.c")}, "changes a/src/b.c"),
        ({"a.patch": GIT, "b.patch": GIT}, "b.patch does not apply: src/a.c"),
        ({"a.patch": GIT.replace(" three\n", "")}, "Hunk is shorter than expected"),
        ({"a.patch": "diff --git a/x b/x\nGIT binary patch\n"}, "binary"),
        ({"series": "gone.patch"}, "series:1 names gone.patch"),
        ({"series": "a.patch -R", "a.patch": GIT}, "Only -pN"),
    ],
)
def test_a_patch_that_cannot_be_applied(tree, files, message):
    with pytest.raises(Error, match=message):
        apply(tree, files)


def test_a_patched_file_is_a_copy(tree, tmp_path):
    bundle = lock.Bundle(**{**vars(lock.named("fmt")), "include": ()})
    own_source.lay_out(bundle, tree, {"src/a.c": AFTER, "src/é b.c": None}, tmp_path / "repository")
    assert [path.read_bytes() for path in (tmp_path / "repository/src").iterdir()] == [AFTER]
    assert [path.read_text() for path in (tree / "src").iterdir()] == [BEFORE] * 2


def test_a_sealed_tree_is_read_only_and_an_edit_is_noticed(tree, tmp_path, monkeypatch):
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "store"))
    assert seal.edits(tree) is None
    seal.seal(tree, tree.name)
    assert (tree / "src/a.c").stat().st_mode & 0o222 == 0
    (tree / "src/a.c").touch()
    assert seal.edits(tree) == []
    (tree / "src/a.c").unlink()
    (tree / "src/a.c").write_text(BEFORE.upper())
    (tree / "src/é b.c").rename(tree / "new")
    assert seal.edits(tree) == ["new", "src/a.c", "src/é b.c"]
