"""The user's package indexes: pip's settings joined with uv's, in the form that pip takes."""

from __future__ import annotations

import ast
import os
import re
import subprocess
import urllib.parse
from collections.abc import Mapping

from rules_torch.pins.fetch import pip_program, transfer, uv_settings

# Settings of pip that would refuse a pinned file, such as the constraints of NVIDIA's containers.
# Only a variable that is not empty overrides pip's own files.
_PINS_WIN = {"constraint": os.devnull, "require-virtualenv": "0", "user": "0"}

LISTS = ("extra-index-url", "find-links", "trusted-host")


def _of_pip() -> dict[str, str]:
    """What pip's files and variables set, by the names of its options."""
    command = [*pip_program.command(), "config", "list"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {
        key: ast.literal_eval(value)
        for section in ("global", "install", "download", ":env:")
        for key, value in re.findall(rf"(?m)^{section}\.([\w-]+)=(.+)$", said)
        if value != "''"
    }


def from_uv() -> dict[str, str]:
    """The settings of pip that uv's change.

    Both tools' lists count. Of the main index, a variable counts before a file, and then pip's
    before uv's.
    """
    uv = uv_settings.read()
    if uv == uv_settings.Settings():
        return {}
    pip, parts = _of_pip(), list(map(transfer.parts_of, uv.addresses))
    # uv reads an index over plain HTTP. pip must be told to.
    plain = [each.netloc.rpartition("@")[2] for each in parts if each.scheme == "http"]
    lists = zip(LISTS, (uv.ahead, uv.find_links, (*uv.insecure_hosts, *plain)))
    found = {key: " ".join([*own, *pip.get(key, "").split()]) for key, own in lists if own}
    single = {
        "index-url": uv.default,
        "no-index": "1" * (uv.no_index and "index-url" not in pip),
        "keyring-provider": uv.keyring,
        "cert": os.environ.get("SSL_CERT_FILE", ""),
        "client-cert": os.environ.get("SSL_CLIENT_CERT", ""),
    }
    if uv.default_is_variable and not os.environ.get("PIP_INDEX_URL"):
        pip.pop("index-url", None)
    return found | {key: value for key, value in single.items() if value and key not in pip}


def as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables and not arguments, since other users of the machine can read a command line."""
    return {f"PIP_{key.upper().replace('-', '_')}": value for key, value in settings.items()}


def pip_variables() -> dict[str, str]:
    """What to add to the environment of a pip that we start."""
    return as_variables(from_uv() | _PINS_WIN)


def addresses() -> list[str]:
    """The indexes that may differ between projects and shells, without their logins."""
    named = [os.environ.get(f"PIP_{key}", "") for key in ("INDEX_URL", "EXTRA_INDEX_URL")]
    return list(map(transfer.shown, [*" ".join(named).split(), *uv_settings.read().addresses]))


def with_login(url: str) -> str:
    """The URL with the login of a configured index on the same server, if there is one."""
    wanted = transfer.parts_of(url)
    settings = _of_pip() | from_uv() if wanted.hostname and not wanted.username else {}
    for key in ("index-url", "extra-index-url", "find-links"):
        for index in map(transfer.parts_of, settings.get(key, "").split()):
            if index.username and transfer.may_share_login(index, wanted):
                login = index.netloc.rpartition("@")[0]
                return urllib.parse.urlunsplit(wanted._replace(netloc=f"{login}@{wanted.netloc}"))
    return url
