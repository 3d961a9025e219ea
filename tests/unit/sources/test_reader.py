"""Sources as people type them, and requirements files as they save them."""

import pytest

from rules_torch.errors import Error
from rules_torch.sources import reader

HASH = "ab" * 32
FILE = f"""\
# CUDA packages, café
Flash_Attn[extra] >=2.7, <3  # why

-r sub/more.txt
old==1; python_version < "3.12"
arm ; platform_machine == "aarch64"
hashed==1.0 \\
    --hash=sha256:{HASH} --config-settings=a=1 --config-settings=a=2
-e git+https://git.test/a/editable.git@main#egg=edit
named @ https://files.test/x.zip ; sys_platform == "linux"
"""


def select(folder, *texts, files=(), python="3.12", machine="x86_64"):
    return reader.read(texts, files, folder).select(python, machine)


def from_file(folder, text, **options):
    (folder / "r.txt").write_text(text)
    return select(folder, files=["r.txt"], **options)


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_a_file_reads_the_same_however_it_is_saved(encoding, newline, tmp_path):
    (tmp_path / "sub").mkdir()
    for name, text in {
        "r.txt": FILE,
        "sub/more.txt": "-c limits.txt\nbare\nflash-attn!=2.8",
        "sub/limits.txt": "bare<2\nunwanted==1\n",
    }.items():
        (tmp_path / name).write_text(text, encoding, newline=newline)
    specs = select(tmp_path, files=["r.txt"])
    assert [(spec.label, spec.text) for spec in specs] == [
        ("flash-attn", "flash-attn!=2.8,<3,>=2.7"),
        ("bare", "bare<2"),
        ("hashed", "hashed==1.0"),
        ("edit", "git+https://git.test/a/editable.git@main"),
        ("named", "https://files.test/x.zip"),
    ]
    assert (specs[2].hashes, specs[2].settings) == ((("sha256", HASH),), {"a": ["1", "2"]})
    other = select(tmp_path, files=["r.txt"], python="3.11", machine="aarch64")
    assert [spec.text for spec in other if spec not in set(specs)] == ["old==1", "arm"]


@pytest.mark.parametrize(
    ("typed", "label", "text"),
    [
        ("Causal.Conv1d", "causal-conv1d", "causal-conv1d"),
        ("git+ssh://git@a.test/b/c.git@v1", "c", "git+ssh://a.test/b/c.git@v1"),
        ("git+https://a.test/c@a/b", "c", "git+https://a.test/c@a/b"),
        (
            "git+https://me:secret@a.test/c@v1#subdirectory=./csrc/op/",
            "op",
            "git+https://a.test/c@v1#subdirectory=csrc/op",
        ),
        ("https://a.test/c.zip?token=secret", "c.zip", "https://a.test/c.zip?token=***"),
    ],
)
def test_an_argument_is_named_without_its_login(typed, label, text, tmp_path):
    (spec,) = select(tmp_path, typed)
    assert (spec.label, spec.text) == (label, text)
    assert "secret" not in repr(spec)


def test_a_path_starts_at_the_users_folder(tmp_path):
    (tmp_path / "my project").mkdir()
    (tmp_path / "my project/setup.py").touch()
    (tmp_path / "r.txt").write_text("./my project[extra]\n")
    specs = select(tmp_path, "my project", files=["r.txt"])
    assert [spec.path for spec in specs] == [tmp_path / "my project"] * 2


def test_a_file_may_be_a_url_and_hold_variables(server, tmp_path, monkeypatch):
    server.files = {"a/r.txt": b"-r s.txt", "a/s.txt": b"git+https://${LOGIN}@a.test/b"}
    monkeypatch.setenv("LOGIN", "secret")
    (spec,) = select(tmp_path, files=[f"{server.url}/a/r.txt"])
    assert (spec.text, spec.url) == ("git+https://a.test/b", "git+https://secret@a.test/b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb=1.0", "(?s)line 2 of r.txt.*Did you mean =="),
        ("-r r.txt", "references itself"),
        ("-r gone.txt", "gone.txt"),
        ("a --frobnicate", "no such option: --frobnicate"),
        ("a ; nonsense", "line 1 of r.txt"),
        ("./gone.tar.gz", "there is no .*gone.tar.gz"),
        ("hg+https://me:secret@a.test/b", "neither a git URL nor a download"),
        ("https://me:sec/secret@a.test/b.zip", "%2F"),
        ("git+https://a.test/b#subdirectory=a/../..", "outside its source"),
        ("a @ https://a.test/1.zip\na @ https://a.test/2.zip", "wanted as .* and as"),
        (f"--require-hashes\na==1 --hash=sha256:{HASH}\nb==1", "b==1 has no --hash"),
        (f"a --hash=sha256:{HASH}\na --hash=sha256:{HASH[::-1]}", "no hash in common"),
    ],
)
def test_a_bad_line_is_named(text, message, tmp_path):
    with pytest.raises(Error, match=message) as caught:
        from_file(tmp_path, text)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("text", ["", " ", "./gone", "a b", "a==", "git+git@a.test:b/c"])
def test_a_bad_argument_gets_the_forms(text, tmp_path):
    with pytest.raises(Error, match="Give a folder, an sdist, a URL"):
        select(tmp_path, text)
