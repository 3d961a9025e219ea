import json
import socket
import subprocess
from pathlib import Path

import pytest

from rules_torch.commands.cluster import server, ticket
from rules_torch.commands.cluster.state import State
from rules_torch.errors import Error

READER = ticket.Ticket("read", "cache.test", 8980, "PEM", "sesame")


def settings(listen="127.0.0.1", host="", port=8980):
    return server.Settings(listen, host, port, cache_bytes=1, execution=True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"listen": "0.0.0.0"}, "refusing to listen on 0.0.0.0.*authenticate.*--host"),
        ({"listen": "localhost"}, "IPv4 address"),
        ({"host": "https://cache.test"}, "host name"),
        ({"port": 0}, "from 1 to 65535"),
    ],
)
def test_bad_address(fields, message):
    with pytest.raises(Error, match=message):
        settings(**fields)


def test_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(Error, match="--port"):
        server.check_port(settings(port=busy.getsockname()[1]))


@pytest.mark.parametrize("path", ["/a b", "/" + "x" * 90])
def test_unusable_state_folder(path):
    with pytest.raises(Error, match="Pass --state"):
        State(Path(path))


def test_ticket_must_give_the_right(tmp_path):
    path = READER.write(tmp_path / "ticket")
    assert ticket.read(path, "read", "write") == READER
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(Error, match=r"is the read ticket.*tickets/worker\.json"):
        ticket.read(path, "worker")
    path.write_text("[]")
    with pytest.raises(Error, match="is not a ticket"):
        ticket.read(path, "read")


def test_token_is_only_in_the_credential_helper(tmp_path):
    rc = ticket.connect(READER, tmp_path, http=False).read_text()
    assert "sesame" not in rc + repr(READER)
    assert "--remote_executor" not in rc
    answer = subprocess.check_output([tmp_path / "credential-helper", "get"], input=b"{}")
    assert json.loads(answer) == {"headers": {"Authorization": ["Bearer sesame"]}}
