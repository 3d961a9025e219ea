"""Installers use a release folder as it is."""

import functools
import http.server
import threading

import pytest

from rules_torch.launcher import environment
from support import ROOT, consumers, manual
from support.consumers import run
from support.packages import tree

MANIFEST = """\
version = "2.0"

[builds.python]
targets = ["//tests/e2e/parcel:wheel", "//tests/e2e/parcel:conda"]
python = ["3.11", "3.12"]

[builds.cpp]
targets = ["//tests/e2e/parcel:archive"]
"""
PROJECT = """\
[project]
name = "user"
version = "0"
requires-python = ">=3.11,<3.13"
dependencies = ["parcel==2.0+cpu"]
"""
OUTPUT = "5050 2.0+cpu None\n"


@pytest.fixture(scope="module")
def release(bazel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    (folder / "release.toml").write_text(MANIFEST)
    bazel("run", "//tools:release", "--", folder / "release.toml", folder / "dist")
    return folder / "dist"


@pytest.fixture(scope="module")
def index(release):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=release)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/simple"
        server.shutdown()


def test_the_folder_is_whole(release):
    checked = run("sha256sum", "-c", "SHA256SUMS", cwd=release)
    for ending, count in {".whl": 2, ".conda": 2, ".zip": 1, ".cdx.json": 5}.items():
        assert checked.count(f"{ending}: OK") == count


def test_pip_installs_from_the_folder(release, tmp_path):
    python = consumers.environment(tmp_path / "env", "3.11")
    consumers.pip_install(python, "--index-url", (release / "simple-cpu").as_uri(), "parcel")
    assert run(python.with_name("parcel-sum")) == OUTPUT


def test_uv_locks_and_installs(index, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        f'{PROJECT}\n[[tool.uv.index]]\nurl = "{index}"\ndefault = true\n'
    )
    python = consumers.environment(tmp_path / ".venv")
    uv = (tree("pypi-dev") / "scripts/uv", "--no-cache")
    run(*uv, "lock", "--python", python, "--default-index", index, cwd=tmp_path)
    assert (tmp_path / "uv.lock").read_text().count('.whl", hash = "sha256:') == 2
    run(*uv, "sync", "--frozen", "--python", python, cwd=tmp_path)
    assert run(python.with_name("parcel-sum")) == OUTPUT


def test_poetry_locks_and_installs(index, tmp_path):
    (shown,) = (text for _, text in manual.blocks(ROOT / "docs/packages.md") if "poetry" in text)
    tables = shown[shown.index("[[tool.poetry") :].replace("canary", "parcel")
    tables = tables.replace("http://localhost:8000/simple", index)
    (tmp_path / "pyproject.toml").write_text(
        f"{PROJECT}\n[tool.poetry]\npackage-mode = false\n\n{tables}"
    )
    python = consumers.environment(tmp_path / ".venv")
    poetry = (environment.python("python-tools", ["pypi-poetry"]), "-m", "poetry")
    variables = {
        "POETRY_CACHE_DIR": tmp_path / "cache",
        "POETRY_KEYRING_ENABLED": "false",
        "VIRTUAL_ENV": tmp_path / ".venv",
    }
    sources = "from poetry.factory import Factory as F; pool = F().create_poetry().pool\n"
    sources += "print(*(each.name for each in pool.repositories))"
    assert run(poetry[0], "-c", sources, cwd=tmp_path, **variables) == "PyPI\n"
    run(*poetry, "lock", cwd=tmp_path, **variables)
    assert (tmp_path / "poetry.lock").read_text().count('.whl", hash = "sha256:') == 2
    run(*poetry, "install", cwd=tmp_path, **variables)
    assert run(python.with_name("parcel-sum")) == OUTPUT
