"""A Python package index, read without downloading its files: hashes, sizes and metadata."""

from __future__ import annotations

import email
import io
import json
import tarfile
import urllib.parse
import zipfile
from dataclasses import dataclass
from email.message import Message
from html.parser import HTMLParser
from typing import Any

import requests
from packaging.utils import canonicalize_name
from urllib3.util import Retry

from rules_torch.errors import Error

_JSON = "application/vnd.pypi.simple.v1+json"


@dataclass(frozen=True)
class File:
    name: str
    url: str
    sha256: str
    size: int | None
    yanked: bool
    requires_python: str


class Index:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/") + "/"
        self._files: dict[str, list[File]] = {}
        self._session = requests.Session()
        retry = Retry(total=3, backoff_factor=0.2, status_forcelist=(429, 500, 502, 503, 504))
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))

    def _get(self, url: str, headers: dict[str, str], stream: bool = False) -> requests.Response:
        host = urllib.parse.urlsplit(url).hostname  # The whole address may hold a password.
        try:
            response = self._session.get(url, headers=headers, timeout=180, stream=stream)
        except requests.RequestException as error:
            cause = type(error).__name__
        else:
            if response.ok or response.status_code == 404:
                return response
            cause = f"HTTP {response.status_code}"
        raise Error(
            f"cannot read the Python package index at {host}: {cause}. "
            "Check the network, or name a mirror."
        )

    def files(self, project: str) -> list[File]:
        """The project's files that have a SHA-256. Empty for an unknown project."""
        name = canonicalize_name(project)
        if name not in self._files:
            response = self._get(f"{self.url}{name}/", {"Accept": f"{_JSON}, text/html;q=0.1"})
            entries = _entries(response) if response.ok else []
            self._files[name] = [
                File(
                    name=entry["filename"],
                    url=urllib.parse.urljoin(response.url, entry["url"]),
                    sha256=entry["hashes"]["sha256"],
                    size=entry.get("size"),
                    yanked=bool(entry.get("yanked")),
                    requires_python=entry.get("requires-python") or "",
                )
                for entry in entries
                if "sha256" in entry["hashes"]
            ]
        return self._files[name]

    def open(self, file: File) -> tuple[int, Any]:
        """The file's size, and a stream that asks for only the ranges that are read."""
        with self._get(file.url, {"Range": "bytes=0-0"}, stream=True) as probe:
            if not probe.ok:
                raise Error(f"the index lists {file.name} but lacks it. Choose another version.")
            stream: Any
            if probe.status_code == 206:
                size = int(probe.headers["Content-Range"].rpartition("/")[2])
                stream = io.BufferedReader(_Ranges(self, file.url, size), 1 << 18)
            else:
                size, stream = len(probe.content), io.BytesIO(probe.content)
        return size, stream

    def describe(self, file: File) -> tuple[int, Message]:
        """The file's size and core metadata."""
        size, stream = self.open(file)
        try:
            return size, email.message_from_string(_metadata(file.name, stream).decode())
        except (zipfile.BadZipFile, tarfile.TarError, StopIteration, UnicodeDecodeError):
            raise Error(f"{file.name} has no readable metadata. Choose another version.") from None

    def read_range(self, url: str, start: int, end: int) -> bytes:
        response = self._get(url, {"Range": f"bytes={start}-{end - 1}"})
        return response.content if response.status_code == 206 else response.content[start:end]


def _metadata(name: str, stream: Any) -> bytes:
    if name.endswith((".whl", ".zip")):
        with zipfile.ZipFile(stream) as archive:
            wanted = ".dist-info/METADATA" if name.endswith(".whl") else "/PKG-INFO"
            names = (n for n in archive.namelist() if n.endswith(wanted) and n.count("/") == 1)
            return archive.read(next(names))
    with tarfile.open(fileobj=stream, mode="r|*") as tar:
        member = next(m for m in tar if m.name.split("/")[1:] == ["PKG-INFO"])
        return (tar.extractfile(member) or io.BytesIO()).read()


class _Ranges(io.RawIOBase):
    """A remote file that is read by range requests."""

    def __init__(self, index: Index, url: str, size: int) -> None:
        self._index, self._url, self._size, self._place = index, url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self._size)[whence])
        return self._place

    def readinto(self, buffer: Any) -> int:
        end = min(self._size, self._place + len(buffer))
        data = self._index.read_range(self._url, self._place, end) if end > self._place else b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)


def _entries(response: requests.Response) -> list[dict[str, Any]]:
    if "json" in response.headers.get("Content-Type", ""):
        try:
            return list(json.loads(response.content)["files"])
        except (ValueError, KeyError, TypeError):
            raise Error("the Python package index sent a damaged page. Try again.") from None
    page = _Page()
    page.feed(response.text)
    return page.entries


class _Page(HTMLParser):
    """The HTML form of a project's page, as entries of the JSON form."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[dict[str, Any]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        if tag == "a" and values.get("href"):
            url, fragment = urllib.parse.urldefrag(values["href"] or "")
            entry = {
                "filename": urllib.parse.unquote(url.rpartition("/")[2]),
                "url": url,
                "hashes": dict(urllib.parse.parse_qsl(fragment)),
                "yanked": "data-yanked" in values,
                "requires-python": values.get("data-requires-python"),
            }
            self.entries.append(entry)
