"""Sends results from the disk cache to the remote cache, which Bazel does only for what it runs."""

from __future__ import annotations

import base64
import fnmatch
import importlib
import json
import os
import site
import subprocess
import urllib.parse
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pip._vendor import requests

from rules_torch.errors import Error
from rules_torch.formats import proto
from rules_torch.formats.execution_log import Spawn
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import transfer

# From the remote execution API, and ByteStream.
_SCHEMA = {
    "Digest": {"hash": (1, "str"), "size": (2, "int")},
    "Action": {"command": (1, "Digest")},
    "File": {"digest": (2, "Digest")},
    "Folder": {"files": (1, "File*")},
    "Tree": {"root": (1, "Folder"), "children": (2, "Folder*")},
    "Output": {"tree": (3, "Digest")},
    "Result": {
        "files": (2, "File*"),
        "folders": (3, "Output*"),
        "stdout": (6, "Digest"),
        "stderr": (8, "Digest"),
    },
    "Digests": {"instance": (1, "str"), "digests": (2, "Digest*")},
    "Update": {"instance": (1, "str"), "action": (2, "Digest"), "result": (3, "bytes")},
    "Write": {"name": (1, "str"), "offset": (2, "int"), "last": (3, "bool"), "data": (10, "bytes")},
}
_Action, _Digests, _Result, _Tree, _Update, _Write = (
    proto.message(name, _SCHEMA)
    for name in ("Action", "Digests", "Result", "Tree", "Update", "Write")
)
_API = "/build.bazel.remote.execution.v2."
_SECONDS, _CHUNK = 600, 1 << 20
_UNSUPPORTED = ("google_credentials", "google_default_credentials", "remote_proxy")

# Bazel's flags by their names, each with every value that it was given.
Flags = Mapping[str, Sequence[str]]


def flags_of(events: Iterable[Mapping[str, Any]]) -> Flags:
    """From Bazel's build events, which have those of rc files and configs too."""
    found: dict[str, list[str]] = {}
    for line in (event.get("structuredCommandLine", {}) for event in events):
        for section in line["sections"] if line.get("commandLineLabel") == "canonical" else ():
            for option in section.get("optionList", {}).get("option", ()):
                found.setdefault(option["optionName"], []).append(option.get("optionValue", ""))
    return found


def _last(flags: Flags, name: str) -> str:
    return ["", *flags.get(name, ())][-1]


def _headers(flags: Flags, url: urllib.parse.SplitResult) -> dict[str, str]:
    """As for Bazel, the helper with the closest scope counts, and else a login."""
    given = (*flags.get("remote_header", ()), *flags.get("remote_cache_header", ()))
    found = {name.lower(): value for name, _, value in (each.partition("=") for each in given)}
    helpers = dict(each.rpartition("=")[::2] for each in flags.get("credential_helper", ()))
    host, address = url.hostname or "", transfer.without_credentials(url.geturl())
    scopes = [s for s in helpers if s in ("", f"*.{host}") or fnmatch.fnmatch(host, s)]
    typed = requests.utils.get_auth_from_url(url.geturl())
    login = typed if any(typed) else requests.utils.get_netrc_auth(address)
    if scopes:
        helper = os.path.expanduser(helpers[max(scopes, key=lambda s: (s == host, len(s)))])
        question = json.dumps({"uri": address.replace("grpc", "http", 1)}).encode()
        try:
            answer = json.loads(subprocess.check_output([helper, "get"], input=question))
            found |= {name.lower(): ",".join(v) for name, v in answer.get("headers", {}).items()}
        except (OSError, subprocess.CalledProcessError, ValueError, AttributeError):
            raise Error(f"the credential helper {helper} gives no answer. Check it.") from None
    elif login:
        found.setdefault(
            "authorization", f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"
        )
    return found


class _Http:
    def __init__(self, flags: Flags, url: urllib.parse.SplitResult) -> None:
        self._url = transfer.without_credentials(url.geturl()).rstrip("/")
        own = (_last(flags, "tls_client_certificate"), _last(flags, "tls_client_key"))
        headers = _headers(flags, url)
        self._settings: dict[str, Any] = {
            "auth": lambda request: request.headers.update(headers) or request,
            "cert": own if all(own) else None,
            "timeout": _SECONDS,
            "verify": _last(flags, "tls_certificate") or True,
        }

    def _ask(self, method: str, path: str, data: Any = None) -> bool:
        try:
            answer = requests.request(method, f"{self._url}/{path}", data=data, **self._settings)
        except requests.RequestException as error:
            raise ConnectionError(type(error).__name__) from None
        if not answer.ok and method == "PUT":
            raise ConnectionError(f"HTTP {answer.status_code}")
        return bool(answer.ok)

    def send(self, spawn: Spawn, result: bytes, blobs: Sequence[Path]) -> int:
        lacking = [blob for blob in blobs if not self._ask("HEAD", f"cas/{blob.name}")]
        for blob in lacking:
            with blob.open("rb") as file:
                self._ask("PUT", f"cas/{blob.name}", file)
        self._ask("PUT", f"ac/{spawn.key}", result)
        return sum(blob.stat().st_size for blob in lacking)


class _Grpc:
    def __init__(self, flags: Flags, url: urllib.parse.SplitResult) -> None:
        site.addsitedir(str(fetch.tree(lock.named("pypi-grpc"))))
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Our children only run programs.
        self._grpc = grpc = importlib.import_module("grpc")
        self._headers = tuple(_headers(flags, url).items())
        self._instance = _last(flags, "remote_instance_name")
        names = ("tls_certificate", "tls_client_key", "tls_client_certificate")
        files = [Path(_last(flags, n)).read_bytes() if _last(flags, n) else None for n in names]
        address = url.netloc.rpartition("@")[2]
        self._channel = (
            grpc.insecure_channel(address)
            if url.scheme == "grpc"
            else grpc.secure_channel(address, grpc.ssl_channel_credentials(*files))
        )

    def _ask(self, method: Any, request: Any) -> bytes:
        try:
            return bytes(method(request, timeout=_SECONDS, metadata=self._headers))
        except self._grpc.RpcError as error:
            raise ConnectionError(error.code().name) from None

    def _writes(self, blob: Path) -> Iterator[bytes]:
        size = blob.stat().st_size
        name = f"{self._instance}/uploads/{uuid.uuid4()}/blobs/{blob.name}/{size}".lstrip("/")
        with blob.open("rb") as file:
            for offset in range(0, size, _CHUNK):
                last, data = offset + _CHUNK >= size, file.read(_CHUNK)
                yield _Write(name=name, offset=offset, last=last, data=data).SerializeToString()

    def send(self, spawn: Spawn, result: bytes, blobs: Sequence[Path]) -> int:
        call, stream = self._channel.unary_unary, self._channel.stream_unary
        digests = [{"hash": blob.name, "size": blob.stat().st_size} for blob in blobs]
        question = _Digests(instance=self._instance, digests=digests).SerializeToString()
        answer = self._ask(call(f"{_API}ContentAddressableStorage/FindMissingBlobs"), question)
        lacking = {each.hash: each.size for each in _Digests.FromString(answer).digests}
        for blob in (each for each in blobs if each.name in lacking):
            self._ask(stream("/google.bytestream.ByteStream/Write"), self._writes(blob))
        action = {"hash": spawn.key, "size": spawn.key_size}
        update = _Update(instance=self._instance, action=action, result=result)
        self._ask(call(f"{_API}ActionCache/UpdateActionResult"), update.SerializeToString())
        return int(sum(lacking.values()))


class RemoteCache:
    """The one that Bazel's flags name."""

    def __init__(self, flags: Flags) -> None:
        address = _last(flags, "remote_cache") or _last(flags, "remote_executor")
        if not address or not _last(flags, "disk_cache"):
            raise Error(
                "--upload sends from the disk cache to a remote cache, and needs both. Give Bazel "
                "--config=remote-cache or --remote_cache=URL, and not --config=ci."
            )
        if used := [name for name in _UNSUPPORTED if _last(flags, name) not in ("", "0", "false")]:
            raise Error(
                f"--upload cannot use --{used[0]}. Give an address and a credential helper."
            )
        self._url = transfer.parts_of(address if "://" in address else f"grpcs://{address}")
        self._disk, self._flags = Path(_last(flags, "disk_cache")).expanduser(), flags

    def _path(self, table: str, digest: str) -> Path:
        return self._disk / table / digest[:2] / digest

    def _blobs(self, key: str, result: Any) -> list[Path]:
        digests = [result.stdout, result.stderr, *(file.digest for file in result.files)]
        for folder in result.folders:
            tree = _Tree.FromString(self._path("cas", folder.tree.hash).read_bytes())
            digests += [
                folder.tree,
                *(f.digest for e in (tree.root, *tree.children) for f in e.files),
            ]
        hashes = {each.hash for each in digests if each.size}
        # Some servers take no result without its action.
        if self._path("cas", key).is_file():
            hashes |= {key, _Action.FromString(self._path("cas", key).read_bytes()).command.hash}
        return [self._path("cas", each) for each in sorted(hashes)]

    def send(self, spawns: Iterable[Spawn]) -> tuple[int, int]:
        """Returns the number of results, and the bytes that the server lacked."""
        # Each build gets a new login, as one may run out.
        server = (_Grpc if self._url.scheme.startswith("grpc") else _Http)(self._flags, self._url)

        def one(spawn: Spawn) -> int:
            result = self._path("ac", spawn.key).read_bytes()
            return server.send(spawn, result, self._blobs(spawn.key, _Result.FromString(result)))

        local = (s for s in spawns if not s.failed and not s.runner.startswith("remote"))
        wanted = {each.key: each for each in local if each.key and each.may_be_shared}
        try:
            with ThreadPoolExecutor(8) as pool:
                return len(wanted), sum(pool.map(one, wanted.values()))
        except FileNotFoundError:
            raise Error(
                f"a result is missing from the disk cache {self._disk}, so not all were sent. "
                "Repeat the command, which builds that one again."
            ) from None
        except ConnectionError as error:
            raise Error(
                f"cannot write to the remote cache {transfer.shown(self._url.geturl())}: {error}. "
                "Check its address, and that your login may write. The results stay here."
            ) from None
