"""The user's Python package indexes, read by pip's own client: files, hashes and metadata.

So a login, proxy or certificate that works for pip works here. These modules of pip are not public,
but pip is pinned.
"""

from __future__ import annotations

import contextlib
import dataclasses
import email
import io
import logging
import os
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from email.message import Message
from functools import partial
from pathlib import Path
from typing import IO, Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pip._internal.commands.download import DownloadCommand
from pip._internal.exceptions import PipError
from pip._internal.index.collector import IndexContent, parse_links
from pip._internal.models.link import Link
from pip._internal.network.download import Downloader
from pip._internal.utils.urls import path_to_url
from pip._vendor import requests, urllib3

from rules_torch.errors import Error
from rules_torch.pins.fetch import download, index_settings, transfer, uv_settings

_ACCEPT = {"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}

# pip's log lines hold signed addresses, and our messages say what they would.
logging.getLogger("pip").addHandler(logging.NullHandler())


class UnreachableError(Error):
    """A server gave no answer at all."""


@dataclass(frozen=True)
class File:
    """`hashes` are those that the index gives, by algorithm. It may give none."""

    name: str
    url: str
    hashes: Mapping[str, str]
    yanked: bool = False
    requires_python: str = ""

    @classmethod
    def of(cls, link: Link) -> File:
        hashes = {name: digest.lower() for name, digest in link._hashes.items()}
        url, python = link.url_without_fragment, link.requires_python or ""
        return cls(link.filename, url, hashes, link.is_yanked, python)

    def runs_on(self, python: str) -> bool:
        """Whether the index allows it for the newest release of a Python, such as `3.14t`."""
        series = ".".join(python.removesuffix("t").split(".")[:2])
        try:
            return SpecifierSet(self.requires_python).contains(f"{series}.99")
        except InvalidSpecifier:
            return True

    @property
    def wheel_version(self) -> Version | None:
        try:
            return parse_wheel_filename(self.name)[1]
        except ValueError:
            return None


@dataclass(frozen=True)
class _Source:
    url: str
    is_flat: bool = False  # One page or folder for all projects, as `find-links` names.
    is_extra: bool = False  # One of pip's further sources, which it can do without.
    is_bucket: bool = False  # It may answer 403 for what it lacks, as PyTorch's index does.


class Index:
    """All indexes that pip and uv are set to, or with `only` that one.

    `more` are further options of pip, such as a requirements file holds.
    """

    def __init__(self, only: str = "", is_bucket: bool = False, more: Sequence[str] = ()) -> None:
        command, given = DownloadCommand("download", ""), index_settings.from_uv()
        arguments = [
            f"--{key}" if key == "no-index" else f"--{key}={value}"
            for key, text in given.items()
            for value in (text.split() if key in index_settings.LISTS else [text])
        ]
        options = command.parse_args([*arguments, *more, "--no-input", "--no-cache-dir"])[0]
        uv = uv_settings.read()
        ahead: list[str]
        extra: list[str]
        if only:
            options.extra_index_urls += [options.index_url]  # For their logins.
            main, ahead, extra, flat = [only], [], [], []
        elif options.no_index:
            main, ahead, extra, flat = [], [], [], options.find_links
        else:
            main, extra, flat = [options.index_url], options.extra_index_urls, options.find_links
            ahead = [] if uv.strategy.startswith("unsafe") else list(uv.ahead)
        self._ahead = [_Source(url, is_bucket=True) for url in ahead]
        self._sources = [
            *(_Source(_as_url(url), True, bool(main), bool(main)) for url in dict.fromkeys(flat)),
            *(
                _Source(_as_url(url), False, True, True)
                for url in dict.fromkeys(extra)
                if url not in ahead
            ),
            *(_Source(_as_url(url), is_bucket=is_bucket) for url in main),
        ]
        for source in (*self._ahead, *self._sources):
            transfer.parts_of(source.url)
        self._options, self.session = options, command._build_session(options)
        self._pages: dict[str, list[File]] = {}

    def pip_settings(self) -> dict[str, str]:
        """What gives a pip with no files of its own these indexes, and the way to them."""
        found = {
            "index-url": self._options.index_url,
            "no-index": "1" * bool(self._options.no_index),
            "extra-index-url": " ".join(self._options.extra_index_urls),
            "find-links": " ".join(map(_as_url, self._options.find_links)),
            "trusted-host": " ".join(self._options.trusted_hosts),
        }
        for key in ("cert", "client-cert", "keyring-provider", "proxy", "retries", "timeout"):
            value = getattr(self._options, key.replace("-", "_"))
            found[key] = "" if value is None else str(value)
        return {key: value for key, value in found.items() if value}

    def files(self, project: str) -> list[File]:
        """The project's files. Empty for an unknown project.

        As with uv, the first of uv's further indexes that has the project hides all others. So a
        public package cannot take the place of a company's own.
        """
        name = canonicalize_name(project)
        for source in self._ahead:
            if found := self._files(source, name):
                return found
        files = [file for source in self._sources for file in self._files(source, name)]
        return list({file.name: file for file in reversed(files)}.values())

    def constraints(self, project: str, version: str, file: str) -> list[str]:
        """What keeps pip, which has chosen this, from the files that one of uv's indexes hides."""
        name = canonicalize_name(project)
        if not any(self._files(source, name) for source in self._ahead):
            return []
        shown, sources = self.files(name), (*self._ahead, *self._sources)
        others = (each for source in sources for each in self._files(source, name))
        hidden = {each.wheel_version for each in others if each not in shown} - {None}
        if Version(version) not in hidden:
            return []
        same = [each for each in shown if each.wheel_version == Version(version)]
        if len(same := [each for each in same if each.name == file] or same) == 1:
            return [f"{name} @ {same[0].url}"]
        lacking = hidden - {each.wheel_version for each in shown}
        return [f"{name}!={each}" for each in {Version(version), *lacking}]

    def _files(self, source: _Source, name: str) -> list[File]:
        url = source.url if source.is_flat else f"{source.url.rstrip('/')}/{name}/"
        if url not in self._pages:
            try:
                self._pages[url] = [File.of(link) for link in self._links(url, source)]
            except UnreachableError as error:
                if not source.is_extra:
                    raise
                print(f"warning: {error}", file=sys.stderr)
                self._sources = [each for each in self._sources if each != source]
                return []
        files = self._pages[url]
        return [file for file in files if _is_of(file.name, name)] if source.is_flat else files

    def _links(self, url: str, source: _Source) -> list[Link]:
        if (link := Link(url)).is_existing_dir():
            if source.is_flat:
                paths = sorted(Path(link.file_path).iterdir())
                return [Link(path.as_uri()) for path in paths if path.is_file()]
            url += "index.html"
        with self._reading(url, "the Python package index"):
            response = self.session.get(url, headers=_ACCEPT)
            is_lacking = response.status_code == 404 or (
                response.status_code == 403
                and source.is_bucket
                and "Authorization" not in response.request.headers
            )
            if is_lacking:
                return []
            response.raise_for_status()
        kind = response.headers.get("Content-Type", "")
        try:
            return list(
                parse_links(IndexContent(response.content, kind, None, response.url, False))
            )
        except (ValueError, AttributeError, TypeError):
            raise Error(f"{transfer.shown(url)} is a damaged page. Try again.") from None

    @contextlib.contextmanager
    def _reading(self, url: str, what: str = "the file") -> Iterator[None]:
        """Only the kind of a failure is told, since its text may hold a login."""
        try:
            yield
        except (requests.RequestException, urllib3.exceptions.HTTPError, PipError) as error:
            start = f"cannot read {what} at {transfer.shown(url)}"
            response = getattr(error, "response", None)
            if response is None:
                cause = type(error).__name__
                raise UnreachableError(
                    f"{start}: {cause}. Check the network, or name a mirror."
                ) from None
            fix = "Check the address."
            if response.status_code in (401, 403):
                fix = "Give a valid login in ~/.netrc, or in the URL."
            raise Error(f"{start}: HTTP {response.status_code}. {fix}") from None

    def stored(self, file: File) -> Path:
        """The store's copy of a file, checked against each hash that the index gives."""
        get = partial(self.copy, file)
        if "sha256" in file.hashes:
            return download.download(file.name, file.hashes["sha256"], 0, get)
        return download.unpinned(file.name, get)

    def copy(self, file: File, destination: Path) -> None:
        """Download a file, and check it against each of its hashes."""
        with tempfile.TemporaryDirectory(dir=destination.parent) as folder, self._reading(file.url):
            os.replace(Downloader(self.session, "off")(Link(file.url), folder)[0], destination)
        for algorithm, digest in file.hashes.items():
            if (found := download.file_hash(destination, algorithm)) != digest:
                raise Error(
                    f"{file.name} has the {algorithm} hash {found}, but its index says {digest}. "
                    "Tell those who run the index, or choose another version."
                )

    def pinned(self, file: File) -> File:
        """The file with its SHA-256. If the index gives none, this downloads it."""
        if "sha256" in file.hashes:
            return file
        return dataclasses.replace(file, hashes={"sha256": self.stored(file).parent.name})

    def open(self, file: File) -> tuple[int, IO[bytes]]:
        """The file's size, and a stream that asks for only the ranges that are read."""
        if (link := Link(file.url)).is_file and os.path.isfile(link.file_path):
            path = Path(link.file_path)
        elif size := self._size_for_ranges(file):
            return size, io.BufferedReader(_Ranges(self, file.url, size), 1 << 18)
        else:
            path = self.stored(file)
        return path.stat().st_size, path.open("rb")

    def _size_for_ranges(self, file: File) -> int:
        """0 if the file is in the store, or if its server sends only whole files."""
        if download.is_stored(file.name, file.hashes.get("sha256", "")):
            return 0
        with self._reading(file.url), self._range(file.url, 0, 1) as probe:
            total = probe.headers.get("Content-Range", "").rpartition("/")[2]
        return int(total) if probe.status_code == 206 and total.isdecimal() else 0

    def _range(self, url: str, start: int, end: int) -> requests.Response:
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        response: requests.Response = self.session.get(url, headers=headers, stream=True)
        response.raise_for_status()
        return response

    def read_range(self, url: str, start: int, end: int) -> bytes:
        with self._reading(url), self._range(url, start, end) as response:
            content: bytes = response.content
        return content if response.status_code == 206 else content[start:end]

    def describe(self, file: File) -> tuple[int, Message]:
        """The file's size and core metadata."""
        size, stream = self.open(file)
        try:
            with stream:
                return size, email.message_from_string(_metadata(file.name, stream).decode())
        except (zipfile.BadZipFile, tarfile.TarError, StopIteration, UnicodeDecodeError):
            raise Error(f"{file.name} has no readable metadata. Choose another version.") from None


def _as_url(place: str) -> str:
    return place if "://" in place else path_to_url(os.path.expanduser(place))


def _is_of(file: str, project: str) -> bool:
    """Whether a file's name is the project's, followed by a version."""
    name = canonicalize_name(file)
    return name.startswith(f"{project}-") and name[len(project) + 1 :][:1].isdecimal()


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
