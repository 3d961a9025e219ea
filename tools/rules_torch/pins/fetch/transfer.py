"""Copy one URL to a file, through the faults that company networks have."""

from __future__ import annotations

import base64
import contextlib
import email.utils
import functools
import http.client
import netrc
import os
import socket
import ssl
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rules_torch.errors import Error

_TIMEOUT_SECONDS = 60
_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 120
_PORTS = {"http": 80, "https": 443}
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# A host that is unknown, or refuses the connection, will do so again.
_DROPPED = (
    BrokenPipeError,
    ConnectionAbortedError,
    ConnectionResetError,
    http.client.BadStatusLine,
    socket.timeout,
    ssl.SSLEOFError,
)
_CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")

# Ends the transfers of all threads. Only the main thread sees Ctrl-C.
INTERRUPTED = threading.Event()


class UnavailableError(Error):
    """One place did not give the right file. Another may."""


class _InterruptedError(UnavailableError):
    """A failure that a second attempt may not meet."""

    pause = 0.0  # The seconds that the server asked for.


def copy(url: str, destination: Path, size: int = 0) -> None:
    """Write the content of `url` to `destination`. `size`, if known, bounds the transfer."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with destination.open("wb") as file:
                file.writelines(_chunks(url, size))
            return
        except _InterruptedError as error:
            if attempt == _ATTEMPTS or error.pause > _LONGEST_PAUSE_SECONDS:
                raise
            if INTERRUPTED.wait(max(error.pause, _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))):
                raise KeyboardInterrupt from None


def parts_of(url: str) -> urllib.parse.SplitResult:
    """A URL's parts. A `/` or `#` in a password would make part of it the host, and show it."""
    try:
        parts = urllib.parse.urlsplit(url)
        _ = parts.port
    except ValueError:
        raise UnavailableError(
            f"the address of {url.rpartition('@')[2].partition('?')[0]} is no valid URL. "
            "In a password, write / as %2F, # as %23 and ? as %3F."
        ) from None
    return parts


def without_credentials(url: str) -> str:
    parts = parts_of(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host).geturl() if "@" in parts.netloc else url


def shown(url: str) -> str:
    """The URL as messages show it. Its query may be a signature that grants access."""
    return without_credentials(url).partition("?")[0]


def may_share_login(old: urllib.parse.SplitResult, new: urllib.parse.SplitResult) -> bool:
    """Whether two URLs are of one server. HTTP may turn into HTTPS, but not the reverse."""
    ends = [(url.scheme, url.port or _PORTS.get(url.scheme)) for url in (old, new)]
    return old.hostname == new.hostname and (ends[0] == ends[1] or ends == list(_PORTS.items()))


@functools.cache
def _tls() -> ssl.SSLContext:
    """A pinned Python looks for certificates where it was built, so name the host's."""
    defaults = ssl.get_default_verify_paths()
    if defaults.cafile or defaults.capath:
        return ssl.create_default_context()
    candidates = (*_CERTIFICATES, f"{sys.base_prefix}/ssl/cacert.pem")
    return ssl.create_default_context(
        cafile=next((c for c in candidates if Path(c).exists()), None)
    )


def _login(parts: urllib.parse.SplitResult, is_redirect: bool) -> str:
    """The Authorization header for a URL. netrc's `default` does not follow redirects."""
    path = os.environ.get("NETRC") or os.path.expanduser("~/.netrc")
    if parts.username or parts.password:
        login = urllib.parse.unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    elif parts.hostname and os.path.isfile(path):
        try:
            hosts = netrc.netrc(path).hosts
        except (netrc.NetrcParseError, OSError, UnicodeError):  # Its message may hold a password.
            raise Error(
                f"cannot read {path}. Each entry is `machine M login L password P`."
            ) from None
        entry = hosts.get(parts.hostname) or (None if is_redirect else hosts.get("default"))
        login = f"{entry[0]}:{entry[2] or ''}".encode() if entry else b""
    else:
        login = b""
    return f"Basic {base64.b64encode(login).decode()}" if login else ""


def _seconds(retry_after: str) -> float:
    with contextlib.suppress(TypeError, ValueError):
        if retry_after.strip().isdigit():
            return int(retry_after)
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _request(url: str, login: str) -> urllib.request.Request:
    request = urllib.request.Request(
        without_credentials(url), headers={"User-Agent": "rules_torch"}
    )
    if login:
        request.add_unredirected_header("Authorization", login)
    return request


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Keeps a login for the same server only."""

    http_error_308 = urllib.request.HTTPRedirectHandler.http_error_302  # Python 3.11 has it.

    def redirect_request(self, req: urllib.request.Request, *more: Any) -> urllib.request.Request:
        url = more[-1]
        old, new = parts_of(req.full_url), parts_of(url)
        if may_share_login(old, new):
            return _request(url, req.get_header("Authorization", "") or _login(new, True))
        return _request(url, "" if old.hostname == new.hostname else _login(new, True))


def _chunks(url: str, size: int) -> Iterator[bytes]:
    """Only reads happen here, so that a full disk is never taken for a failing server."""
    name = shown(url)
    opener = urllib.request.build_opener(_Redirects, urllib.request.HTTPSHandler(context=_tls()))
    try:
        response = opener.open(
            _request(url, _login(parts_of(url), False)), timeout=_TIMEOUT_SECONDS
        )
    except urllib.error.HTTPError as error:
        error.close()
        message = f"{name}: HTTP {error.code} {error.reason}"
        if error.code not in _PASSING_STATUSES:
            raise UnavailableError(message) from error
        passing = _InterruptedError(message)
        passing.pause = _seconds(error.headers.get("Retry-After", ""))
        raise passing from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        kind = _InterruptedError if isinstance(cause, _DROPPED) else UnavailableError
        raise kind(f"{name}: {cause}") from error
    received = 0
    with response:
        promised = int(response.headers.get("Content-Length") or 0)
        try:
            while chunk := response.read1(1 << 20):
                if INTERRUPTED.is_set():
                    raise KeyboardInterrupt
                received += len(chunk)
                if size and received > size:
                    raise UnavailableError(f"{name}: larger than the {size} bytes in the lock")
                yield chunk
        except (OSError, http.client.HTTPException) as error:
            raise _InterruptedError(f"{name}: cut after {received} bytes: {error}") from error
    if received < promised:
        raise _InterruptedError(f"{name}: cut after {received} of {promised} bytes")
