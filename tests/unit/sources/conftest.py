import pytest

from support.file_server import FileServer
from support.registries import forget_indexes


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """The package index and every other server, for a user with an empty store."""
    forget_indexes(monkeypatch)
    with FileServer() as started:
        for name, value in {
            "GIT_CONFIG_GLOBAL": tmp_path / "gitconfig",
            "GIT_CONFIG_NOSYSTEM": "1",
            "PIP_INDEX_URL": f"{started.url}/simple",
            "RULES_TORCH_HOME": tmp_path / "store",
            "RULES_TORCH_MIRROR": "",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, str(value))
        yield started
