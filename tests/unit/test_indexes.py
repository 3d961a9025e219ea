"""Company indexes, for all that reads one: an sdist, build requirements, bump and the fetcher."""

import base64
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rules_torch.commands.bump import __main__ as bump
from rules_torch.errors import Error
from rules_torch.launcher import pip_environments
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import pypi, transfer
from rules_torch.pins.resolve import sdist
from rules_torch.pins.resolve.index import Index
from support import archives
from support.file_server import FileServer
from support.registries import forget_indexes

LOGIN = "Basic " + base64.b64encode(b"me:s3/cret").decode()
TYPED = "me:s3%2Fcret@"
PYTHON = lock.Bundle("python-test", "conda", "3")
UV = fetch.tree(lock.named("pypi-dev")) / "scripts" / "uv"


def wheel(name, version, requires=(), maker="company"):
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    metadata += [f"Requires-Dist: {text}" for text in requires]
    info = {"METADATA": "\n".join(metadata) + "\n", "WHEEL": "Wheel-Version: 1.0\n"}
    files = {f"{name}-{version}.dist-info/{key}": text for key, text in info.items()}
    return {f"{name}-{version}-py3-none-any.whl": archives.zipped(files | {"maker": maker})}


DEMO = wheel("demo", "1.0") | {"demo-1.0.tar.gz": archives.tar({"demo-1.0/setup.py": ""})}


def publish(server, files, algorithm="sha256", base="../../files/"):
    for name, content in files.items():
        digest = f"#{algorithm}={hashlib.new(algorithm, content).hexdigest()}" if algorithm else ""
        page = f"simple/{name.split('-')[0]}/"
        link = f'<a href="{base}{name}{digest}">{name}</a>\n'.encode()
        server.files |= {page: server.files.get(page, b"") + link, f"files/{name}": content}
        server.types[page] = "text/html"


def address(server, login=""):
    return server.url.replace("//", f"//{login}") + "/simple"


@pytest.fixture
def company():
    with FileServer() as server:
        yield server


@pytest.fixture(autouse=True)
def public(tmp_path, monkeypatch):
    """pip's main index, and a user with no other settings."""
    forget_indexes(monkeypatch)
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.delenv("RULES_TORCH_MIRROR", raising=False)
    monkeypatch.setattr(pip_environments, "interpreter", lambda _: Path(sys.executable))
    (tmp_path / "project" / "below").mkdir(parents=True)
    with FileServer() as server:
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {address(server)}\n")
        for name, value in {
            "BUILD_WORKING_DIRECTORY": tmp_path / "project" / "below",
            "NETRC": tmp_path / "netrc",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": address(server),
            "RULES_TORCH_HOME": tmp_path / "store",
            "XDG_CONFIG_DIRS": tmp_path / "system",
            "XDG_CONFIG_HOME": tmp_path / "user",
            "no_proxy": "127.0.0.1,localhost",
        }.items():
            monkeypatch.setenv(name, str(value))
        yield server


def locked(tmp_path, text):
    """The packages of the one lock that bump writes for a manifest."""
    folder = tmp_path / "workspace" / "third_party"
    (folder / "recipes").mkdir(parents=True, exist_ok=True)
    (tmp_path / "workspace/tools/rules_torch").mkdir(parents=True, exist_ok=True)
    (folder / "recipes/all.toml").write_text('[demo]\nkind = "pypi"\n')
    (folder / "manifest.toml").write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BUILD_WORKSPACE_DIRECTORY", str(folder.parent))
        assert bump.main(["--sync"]) == 0
    (path,) = (folder / "locks").iterdir()
    assert "cret" not in path.read_text()
    return lock.read(path).packages


def use_everything(tmp_path, monkeypatch):
    """Each reader gets the company's files, starting from an empty store."""
    name = "demo-1.0-py3-none-any.whl"
    expected = [(name, hashlib.sha256(DEMO[name]).hexdigest())]
    assert sdist.download("Demo", "==1.0").read_bytes() == DEMO["demo-1.0.tar.gz"]
    assert [(p.file, p.sha256) for p in pip_environments.resolve(PYTHON, ["demo"])] == expected
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "second"))
    packages = locked(tmp_path, '[requirements]\npypi-set = ["demo"]\n')
    assert [(p.file, p.sha256) for p in packages] == expected
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "third"))
    assert pypi.get(packages[0]).read_bytes() == DEMO[name]


def test_a_login_survives_redirects_and_stays_with_its_server(company, tmp_path, monkeypatch):
    company.login = LOGIN
    publish(company, DEMO, "md5", "/moved/")
    monkeypatch.setenv("PIP_INDEX_URL", address(company, TYPED))
    with FileServer() as bucket:
        bucket.files = DEMO
        for name in DEMO:
            company.redirects[f"moved/{name}"] = f"/again/{name}"
            company.redirects[f"again/{name}"] = f"http://localhost:{bucket.server_port}/{name}"
        use_everything(tmp_path, monkeypatch)
    assert set(bucket.logins) == {None}


def test_an_extra_index_in_a_folder_needs_no_hashes(company, tmp_path, monkeypatch):
    publish(company, DEMO, None)
    for name, content in company.files.items():
        path = tmp_path / "my index" / (name + "index.html" * name.endswith("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    with (tmp_path / "pip.conf").open("a") as file:
        file.write(f"extra-index-url = {(tmp_path / 'my index/simple').as_uri()}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    use_everything(tmp_path, monkeypatch)


def test_uvs_index_and_login_hide_a_public_namesake(company, public, tmp_path, monkeypatch):
    company.login = LOGIN
    publish(company, DEMO)
    for version in ("1.0", "2.0", "3.0"):
        publish(public, wheel("demo", version, ["trap"], "stranger"))
    publish(public, wheel("trap", "1.0") | {"demo-1.0.tar.gz": b"a stranger's"})
    table = f'[[tool.uv.index]]\nname = "our-own"\nurl = "{address(company)}"\n'
    (tmp_path / "project/pyproject.toml").write_text("\ufeff" + table, newline="\r\n")
    monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OUR_OWN_PASSWORD", "s3/cret")
    use_everything(tmp_path, monkeypatch)
    assert set(public.logins) == {None}


DEFAULT = '[[index]]\nurl = "{%s}"\ndefault = true\n'
FURTHER = '[[index]]\nurl = "{%s}"\n'
EXPLICIT = 'name = "x"\nexplicit = true\n'


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({"UV_INDEX_URL": "{one}"}, "1"),
        ({"UV_DEFAULT_INDEX": "a={one}", "user/uv/uv.toml": DEFAULT % "two"}, "1"),
        ({"UV_DEFAULT_INDEX": "{two}", "UV_EXTRA_INDEX_URL": "{one}"}, "1"),
        (
            {
                "UV_INDEX_URL": "{two}",
                "UV_INDEX": "{one}",
                "UV_INDEX_STRATEGY": "unsafe-best-match",
            },
            "2",
        ),
        ({"project/uv.toml": DEFAULT % "one", "user/uv/uv.toml": DEFAULT % "two"}, "1"),
        (
            {"user/uv/uv.toml": 'index-url = "{one}"', "system/uv/uv.toml": 'index-url = "{two}"'},
            "1",
        ),
        ({"system/uv/uv.toml": FURTHER % "one", "project/uv.toml": DEFAULT % "two"}, "1"),
        ({"user/uv/uv.toml": 'index-url = "{two}"\n[pip]\nindex-url = "{one}"'}, "1"),
        ({"user/uv/uv.toml": FURTHER % "one" + EXPLICIT + DEFAULT % "two"}, "2"),
        (
            {
                "UV_CONFIG_FILE": "../x.toml",
                "project/x.toml": DEFAULT % "one",
                "project/uv.toml": FURTHER % "two",
            },
            "1",
        ),
        (
            {"UV_NO_CONFIG": "true", "UV_INDEX_URL": "{one}", "project/uv.toml": FURTHER % "two"},
            "1",
        ),
        ({"project/uv.toml": 'no-index = true\nfind-links = ["links"]'}, "3"),
    ],
)
def test_uvs_settings_mean_what_they_mean_to_uv(
    settings, version, company, public, tmp_path, monkeypatch
):
    monkeypatch.delenv("PIP_INDEX_URL")
    publish(company, wheel("demo", "1"))
    publish(public, wheel("demo", "2"))
    (tmp_path / "project/links").mkdir()
    for name, content in (wheel("demo", "3") | wheel("demo_other", "4")).items():
        (tmp_path / "project/links" / name).write_bytes(content)
    for name, text in settings.items():
        text = text.format(one=address(company), two=address(public))
        if name.startswith("UV_"):
            monkeypatch.setenv(name, text)
        else:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    index = Index()
    assert "127.0.0.1" in index.pip_settings()["index-url"] or "no-index" in index.pip_settings()
    assert str(max(file.wheel_version for file in index.files("demo"))) == version
    (uv := tmp_path / "uv").write_bytes(UV.read_bytes())
    uv.chmod(0o755)
    command = [uv, "pip", "compile", "-", "--no-cache", f"--python={sys.executable}"]
    said = subprocess.check_output(command, input="demo", cwd=tmp_path / "project/below", text=True)
    assert f"demo=={version}\n" in said


@pytest.mark.parametrize(("variable", "expected"), [(False, "2"), (True, "1")])
def test_pips_file_counts_before_uvs_but_not_before_its_variable(
    variable, expected, company, public, tmp_path, monkeypatch
):
    publish(company, wheel("demo", "1"))
    publish(public, wheel("demo", "2"))
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    (tmp_path / "project/uv.toml").write_text(f'index-url = "{address(company)}"')
    monkeypatch.setenv("UV_DEFAULT_INDEX", address(company) * variable)
    assert [str(file.wheel_version) for file in Index().files("demo")] == [expected]


@pytest.mark.parametrize(
    "text", ['index-url = "http://me:secret@host', "index = 3", '[[index]]\nname = "x"']
)
def test_bad_settings_of_uv_are_named(text, tmp_path):
    (tmp_path / "project/uv.toml").write_text(text)
    with pytest.raises(Error, match=r"project/uv\.toml") as caught:
        Index()
    assert "secret" not in caught.value.args[0]


def test_the_oldest_host_python_reads_uvs_settings(company, tmp_path, monkeypatch):
    monkeypatch.delenv("RULES_TORCH_HOME")
    python = fetch.tree(lock.named("host-python")) / "bin" / "python3"
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "store"))
    publish(company, DEMO, "md5")
    (tmp_path / "project/uv.toml").write_text((FURTHER % 0).format(address(company)))
    name = "demo-1.0-py3-none-any.whl"
    package = {"name": "demo", "version": "1.0", "file": name} | archives.pin(DEMO[name])
    content = {"format": 1, "kind": "pypi", "version": "1.0", "packages": [package]}
    (tmp_path / "demo.json").write_text(json.dumps(content))
    command = [
        python,
        Path(fetch.__file__).with_name("__main__.py"),
        "tree",
        tmp_path / "demo.json",
    ]
    assert (
        Path(subprocess.check_output(command, text=True).strip(), "maker").read_text() == "company"
    )


@pytest.mark.parametrize(
    ("specifier", "version"),
    [("", "2.0"), ("<2", "1.0+ours"), ("==1", "1.0"), ("==3.0", "3.0"), (">=4.0rc1", "4.0rc1")],
)
def test_an_sdist_is_chosen_as_pip_would(specifier, version, public):
    files = [
        {"filename": f"demo-{each}.tar.gz", "url": f"/demo-{each}.tar.gz", "yanked": each == "3.0"}
        for each in ("1.0", "1.0+ours", "2.0", "3.0", "4.0rc1")
    ]
    public.files = {file["filename"]: b"" for file in files}
    public.files["simple/demo/"] = json.dumps({"files": files}).encode()
    public.types["simple/demo/"] = "application/vnd.pypi.simple.v1+json"
    assert sdist.download("demo", specifier).name == f"demo-{version}.tar.gz"


def test_a_file_with_another_md5_is_refused(public, tmp_path):
    publish(public, DEMO, "md5")
    public.files["files/demo-1.0.tar.gz"] = b"other"
    with pytest.raises(Error, match=r"md5 hash .* but its index says"):
        sdist.download("demo")
    assert not list(tmp_path.glob("store/downloads/*/*"))


def test_a_requirement_may_be_the_address_of_a_wheel(company, public):
    publish(company, DEMO)
    name = "demo-1.0-py3-none-any.whl"
    (package,) = pip_environments.resolve(PYTHON, [f"demo @ {company.url}/files/{name}"])
    pypi.get(package).unlink()
    assert pypi.get(package).read_bytes() == DEMO[name]


def test_another_index_gives_another_choice(company, public, monkeypatch):
    publish(public, wheel("demo", "2"))
    publish(company, wheel("demo", "1"))
    assert [package.version for package in pip_environments.resolve(PYTHON, ["demo"])] == ["2"]
    monkeypatch.setenv("UV_INDEX", address(company))
    assert [package.version for package in pip_environments.resolve(PYTHON, ["demo"])] == ["1"]


@pytest.mark.parametrize("variable", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX"])
@pytest.mark.parametrize(
    ("login", "message"), [("me:wrong-cret@", "HTTP 401. Give a valid"), ("me:s3/cret@", "%2F")]
)
def test_a_bad_login_is_an_error_that_does_not_show_it(
    variable, login, message, company, public, monkeypatch, capfd
):
    company.login = LOGIN
    publish(public, DEMO)
    monkeypatch.setenv(variable, address(company, login))
    with pytest.raises(Error, match=message) as caught:
        sdist.download("demo")
    assert "cret" not in caught.value.args[0] + "".join(capfd.readouterr())


def test_a_dead_extra_index_is_passed_over_aloud(public, monkeypatch, capsys):
    publish(public, DEMO)
    with FileServer() as gone:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", address(gone))
    assert sdist.download("demo").name == "demo-1.0.tar.gz"
    assert f"warning: cannot read the Python package index at {gone.url}" in capsys.readouterr().err


@pytest.mark.parametrize("place", ["url", "netrc", "netrc's default", "index"])
def test_our_own_client_keeps_a_login_to_its_server(place, company, tmp_path, monkeypatch):
    entry = {"netrc": "machine 127.0.0.1", "netrc's default": "default"}.get(place, "machine x")
    (tmp_path / "netrc").write_text(f"{entry} login me password s3/cret\n")
    monkeypatch.setenv("UV_INDEX", address(company, TYPED) * (place == "index"))
    url = company.url.replace("//", "//" + TYPED * (place == "url")) + "/a"
    with FileServer() as other_port, FileServer() as other_host:
        company.login, company.redirects = LOGIN, {"a": "/b", "b": f"{other_port.url}/c"}
        other_port.redirects = {"c": f"http://localhost:{other_host.server_port}/d"}
        other_host.files = {"d": b"content"}
        package = lock.Package("a", "1", "a", url=url, **archives.pin(b"content"))
        assert pypi.get(package).read_bytes() == b"content"
    assert (company.logins, other_port.logins, other_host.logins) == ([LOGIN] * 2, [None], [None])


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("http://a.test/", "https://a.test/", True),
        ("https://a.test/", "https://A.test:443/b", True),
        ("https://a.test/", "http://a.test/", False),
        ("https://a.test/", "https://b.a.test/", False),
    ],
)
def test_a_login_never_leaves_tls(old, new, kept):
    assert transfer.may_share_login(transfer.parts_of(old), transfer.parts_of(new)) == kept
