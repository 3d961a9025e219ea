"""Copy one URL to a file, showing progress."""

from __future__ import annotations

import base64
import functools
import http.client
import ssl
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from rules_torch.errors import Error

_TIMEOUT_SECONDS = 60
_ATTEMPTS = 3
_PROGRESS_SECONDS = 3
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")

# Ends the transfers of all threads. Only the main thread sees Ctrl-C.
INTERRUPTED = threading.Event()


class UnavailableError(Error):
    """One place did not give the right file. Another may."""


class _InterruptedError(UnavailableError):
    """A failure that a second attempt may not meet."""


def copy(url: str, destination: Path, size: int = 0) -> None:
    """Write the content of `url` to `destination`. `size`, if known, bounds the transfer."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with destination.open("wb") as file:
                file.writelines(_with_progress(_chunks(url, size), destination.name, size))
            return
        except _InterruptedError:
            if attempt == _ATTEMPTS:
                raise
            time.sleep(0.2 * attempt**2)


def announce(name: str, size: int) -> None:
    """Say that a download starts."""
    sys.stderr.write(f"Downloading {name}" + (f" ({size / 1e6:.0f} MB)\n" if size > 1e6 else "\n"))


def without_credentials(url: str) -> str:
    """The URL as messages show it."""
    parts = urllib.parse.urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if "@" in url else url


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


def _request(url: str) -> urllib.request.Request:
    request = urllib.request.Request(
        without_credentials(url), headers={"User-Agent": "rules_torch"}
    )
    parts = urllib.parse.urlsplit(url)
    if parts.username:
        login = urllib.parse.unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header(
            "Authorization", "Basic " + base64.b64encode(login).decode()
        )
    return request


def _chunks(url: str, size: int) -> Iterator[bytes]:
    """Only reads happen here, so that a full disk is never taken for a failing server."""
    shown = without_credentials(url)
    try:
        response = urllib.request.urlopen(_request(url), timeout=_TIMEOUT_SECONDS, context=_tls())
    except urllib.error.HTTPError as error:
        error.close()
        kind = _InterruptedError if error.code in _PASSING_STATUSES else UnavailableError
        raise kind(f"{shown}: HTTP {error.code} {error.reason}") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UnavailableError(f"{shown}: {getattr(error, 'reason', error)}") from error
    received = 0
    with response:
        promised = int(response.headers.get("Content-Length") or 0)
        try:
            while chunk := response.read1(1 << 20):
                received += len(chunk)
                if size and received > size:
                    raise UnavailableError(f"{shown}: larger than the {size} bytes in the lock")
                yield chunk
        except (OSError, http.client.HTTPException) as error:
            raise _InterruptedError(f"{shown}: cut after {received} bytes: {error}") from error
    if received < promised:
        raise _InterruptedError(f"{shown}: cut after {received} of {promised} bytes")


def _with_progress(chunks: Iterator[bytes], name: str, size: int) -> Iterator[bytes]:
    received, shown_at = 0, time.monotonic()
    for chunk in chunks:
        if INTERRUPTED.is_set():
            raise KeyboardInterrupt
        if not received:
            announce(name, size)
        received += len(chunk)
        if time.monotonic() - shown_at > _PROGRESS_SECONDS:
            shown_at = time.monotonic()
            amount = f"{100 * received // size}%" if size else f"{received / 1e6:.0f} MB"
            sys.stderr.write(f"  {name}: {amount}\n")
        yield chunk
