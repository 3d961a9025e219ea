import json
import os

import pytest

from rules_torch.pins.fetch import transfer
from support import archives
from support.file_server import FileServer


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty store."""
    for name in [name for name in os.environ if name.startswith("RULES_TORCH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture(autouse=True)
def server(home, monkeypatch):
    """Stands in for every registry."""
    with FileServer() as started:
        monkeypatch.setenv("RULES_TORCH_DEBIAN_MIRROR", started.url)
        monkeypatch.setenv("RULES_TORCH_CONDA_CHANNEL", started.url)
        monkeypatch.setenv("RULES_TORCH_DEBIAN_SNAPSHOTS", started.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield started


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that were waited between attempts, in this process."""
    waited = []
    monkeypatch.setattr(transfer.INTERRUPTED, "wait", waited.append)
    return waited


@pytest.fixture
def write_lock(tmp_path):
    def write(kind, **fields):
        path = tmp_path / "demo.json"
        path.write_text(json.dumps({"format": 1, "kind": kind, "version": "1.0", **fields}))
        return path

    return write


@pytest.fixture
def publish(server):
    """Put a package on the server, and return its entry for a lock."""

    def add(file, content, name="demo"):
        server.files[f"pool/{file}"] = content
        return {"name": name, "version": "1.0", "subdir": "pool", "file": file} | archives.pin(
            content
        )

    return add
