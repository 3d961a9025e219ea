"""Sources in git repositories."""

import json
import shutil
import subprocess

import pytest

from rules_torch.commands import store
from rules_torch.errors import Error
from rules_torch.sources import lock, reader
from rules_torch.sources.resolver import Resolver

SETTINGS = """\
[user]
name = a
email = a@example.org
[init]
defaultBranch = main
[protocol "file"]
allow = always
[uploadpack]
allowFilter = true
[core]
autocrlf = true
"""


def git(folder, *words):
    command = ["git", "-c", "core.autocrlf=false", *words]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def origin(tmp_path):
    """Tagged v1.0, then one more commit on main. Its submodule has one too."""
    (tmp_path / "gitconfig").write_text(SETTINGS)
    served = tmp_path / "served"
    commit(served / "inner", {"deep.h": "deep\n"})
    for name, below in (("library", "inner"), ("project", "library")):
        commit(served / name, {"op/setup.py": "one\n"})
        git(served / name, "submodule", "--quiet", "add", f"../{below}")
        commit(served / name, {})
    for name in ("v1.0", "v1.0rc1"):
        git(served / "project", "tag", "-a", "-m", name, name)
    commit(served / "project", {"op/setup.py": "two\n"})
    return served / "project"


def resolve(origin, revision="", locked=None, url=None):
    text = f"git+{url or origin.as_uri()}{revision}#subdirectory=op"
    (spec,) = reader.read([text], [], origin.parents[1]).select("3.12")
    return Resolver(json.loads(json.dumps(locked))).resolve(spec)


def test_each_kind_of_revision(origin, tmp_path):
    first = git(origin, "rev-parse", "HEAD~")
    git(origin, "checkout", "--quiet", "--detach")
    git(origin, "update-ref", "refs/pull/1/head", commit(origin, {"op/setup.py": "pull\n"}))
    git(origin, "checkout", "--quiet", "main")
    git(origin, "branch", "fix/old", first)
    revisions = {"@" + first[:8]: "one", "@v1.0": "one", "@fix/old": "one", "@" + first: "one"}
    revisions |= {"": "two", "@main": "two", "@refs/pull/1/head": "pull"}
    for number, (revision, text) in enumerate(revisions.items()):
        project = resolve(origin, revision).unpack(tmp_path / str(number))
        assert (project / "setup.py").read_bytes() == f"{text}\n".encode()
        assert (project.parent / "library/inner/deep.h").read_bytes() == b"deep\n"
    assert len(list(tmp_path.glob("store/trees/*"))) == 3
    assert list(store.damaged()) == []


def test_a_lock_gives_the_same_checkout_later_and_with_no_server(origin, tmp_path):
    def state(source, name):
        project = source.unpack(tmp_path / name)
        file = (project / "setup.py").stat()
        git(project.parent, "submodule", "update", "--init", "--recursive")
        described = git(project, "describe", "--dirty"), git(project, "for-each-ref")
        return described, (project / "setup.py").read_text(), file.st_mtime, file.st_mode

    source = resolve(origin, "@main")
    first, locked = state(source, "first"), lock.entries([source])
    assert first[0][0] == f"v1.0-1-g{source.pin.commit[:7]}"
    assert first[2:] == (int(git(origin, "show", "-s", "--format=%ct")), 0o100644)
    git(origin, "tag", "-a", "-m", "Later", "v2.0")
    assert git(resolve(origin, "@v2.0").unpack(tmp_path / "moved"), "describe") == "v2.0"
    git(origin, "tag", "--delete", "v1.0")
    commit(origin, {"op/setup.py": "three\n"})
    shutil.rmtree(tmp_path / "store")
    assert state(resolve(origin, "@main", locked), "later") == first
    shutil.rmtree(origin.parent)
    assert state(resolve(origin, "@main", locked), "offline") == first


def test_a_login_reaches_submodules_and_is_kept_nowhere(origin, server, tmp_path):
    with (tmp_path / "gitconfig").open("a") as file:
        file.write(f"[credential]\nhelper = store --file {tmp_path}/store/saved\n")
    for folder in origin.parent.iterdir():
        git(folder, "update-server-info")
        for path in filter(lambda path: path.is_file(), (folder / ".git").rglob("*")):
            server.files[f"{folder.name}/{path.relative_to(folder / '.git')}"] = path.read_bytes()
    server.login = "Basic bWU6czMvY3JldA=="
    url = server.url.replace("//", "//me:s3%2Fcret@") + "/project"
    source = resolve(origin, url=url)
    assert (source.stored / "library/inner/deep.h").is_file()
    kept = [path.read_bytes() for path in tmp_path.glob("store/**/*") if path.is_file()]
    assert not any(b"cret@" in each or b"s3/cret" in each for each in kept)
    assert "cret" not in json.dumps(lock.entries([source]))
    with pytest.raises(Error, match=r"(?s)cannot fetch .*A login comes from") as caught:
        resolve(origin, url=url.replace("s3", "wrong"))
    assert "cret" not in caught.value.args[0]


@pytest.mark.parametrize(
    ("revision", "message"),
    [
        ("@mian", "no branch or tag mian. Did you mean main"),
        ("@--upload-pack=x", "no branch or tag"),
        ("@" + "1" * 40, "Check the address and the revision"),
        ("@abcdef12", "Check the address and the revision"),
        ("@", "empty revision"),
    ],
)
def test_a_bad_revision_leaves_nothing(revision, message, origin, tmp_path):
    with pytest.raises(Error, match=message):
        resolve(origin, revision)
    assert [*tmp_path.glob("store/trees/*"), *tmp_path.glob("store/tmp/*")] == []


def test_a_lost_submodule_leaves_nothing(origin, tmp_path):
    shutil.rmtree(origin.with_name("inner"))
    with pytest.raises(Error, match=r"(?s)git submodule failed.*inner"):
        resolve(origin)
    assert not list(tmp_path.glob("store/trees/*"))
