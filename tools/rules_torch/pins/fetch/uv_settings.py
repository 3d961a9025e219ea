"""The package indexes that uv is set to use, read from its variables and files as uv reads them."""

from __future__ import annotations

import dataclasses
import os
import re
import sys
import urllib.parse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rules_torch.errors import Error

_TRUE = ("1", "on", "t", "true", "y", "yes")


@dataclass(frozen=True)
class Settings:
    """`ahead` are the indexes that uv asks before its `default` one, in that order."""

    default: str = ""
    default_is_variable: bool = False
    ahead: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    insecure_hosts: tuple[str, ...] = ()
    no_index: bool = False
    strategy: str = ""
    keyring: str = ""

    @property
    def addresses(self) -> list[str]:
        return [each for each in (*self.ahead, self.default, *self.find_links) if each]

    def over(self, weaker: Settings) -> Settings:
        """Lists are joined. Of any other setting, the first that is made counts."""
        merged: dict[str, Any] = {
            name: value + other if isinstance(value, tuple) else value or other
            for (name, value), other in zip(vars(self).items(), vars(weaker).values())
        }
        return Settings(**merged)


def read() -> Settings:
    here = Path(os.environ.get("BUILD_WORKING_DIRECTORY") or ".").resolve()
    found = _of_table(_variables(), here)
    found = dataclasses.replace(found, default_is_variable=bool(found.default))
    for path, table in _files(here):
        try:
            for part in (table.get("pip", {}), table):
                found = found.over(_of_table(part, path.parent))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Error(
                f"cannot read the indexes in {path}. `uv pip list` in its folder says why."
            ) from None
    return found


def _variables() -> dict[str, Any]:
    """The variables, in the form of a file's table."""

    def get(name: str) -> str:
        return os.environ.get(f"UV_{name}", "").strip()

    def index(text: str, default: bool) -> dict[str, Any]:
        named = re.fullmatch(r"([\w.-]+)=(.*)", text)
        name, url = named.groups() if named else ("", text)
        return {"name": name, "url": url, "default": default}

    return {
        "index": [index(text, False) for text in get("INDEX").split()]
        + [index(text, True) for text in [get("DEFAULT_INDEX")] if text],
        "index-url": get("INDEX_URL"),
        "extra-index-url": get("EXTRA_INDEX_URL").split(),
        "find-links": list(filter(None, get("FIND_LINKS").split(","))),
        "allow-insecure-host": get("INSECURE_HOST").split(),
        "index-strategy": get("INDEX_STRATEGY"),
        "keyring-provider": get("KEYRING_PROVIDER"),
    }


def _of_table(table: Mapping[str, Any], folder: Path) -> Settings:
    def address(text: str, name: str = "") -> str:
        if "://" not in text:
            return (folder / text).resolve().as_uri()
        return _with_login(text, name)

    def texts(key: str) -> list[str]:
        if isinstance(table.get(key), str):
            raise TypeError(key)
        return list(table.get(key, ()))

    default: list[str] = []
    ahead: list[str] = []
    links: list[str] = []
    for index in table.get("index", ()):
        if not index.get("explicit"):  # Such an index serves only the packages that name it.
            flat = index.get("format") == "flat"
            kind = links if flat else default if index.get("default") else ahead
            kind.append(address(index["url"], index.get("name", "")))
    default += [address(text) for text in [table.get("index-url")] if text]
    return Settings(
        default=next(iter(default), ""),
        ahead=(*ahead, *map(address, texts("extra-index-url"))),
        find_links=(*links, *map(address, texts("find-links"))),
        insecure_hosts=tuple(text.split("://")[-1] for text in texts("allow-insecure-host")),
        no_index=bool(table.get("no-index")),
        strategy=table.get("index-strategy", ""),
        keyring=table.get("keyring-provider", ""),
    )


def _with_login(url: str, name: str) -> str:
    """Add the login that variables give for the index of this name."""
    prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}_"
    login = [os.environ.get(prefix + part, "") for part in ("USERNAME", "PASSWORD")]
    if not name or not any(login):
        return url
    parts = urllib.parse.urlsplit(url)
    quoted = ":".join(urllib.parse.quote(part, safe="") for part in login)
    return parts._replace(netloc=f"{quoted}@{parts.netloc.rpartition('@')[2]}").geturl()


def _files(here: Path) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    """The project's, the user's and the system's settings."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield here / chosen, _table(here / chosen)
        return
    if os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    levels = [
        [
            folder / name
            for folder in (here, *here.parents)
            for name in ("uv.toml", "pyproject.toml")
        ],
        [Path(user, "uv", "uv.toml")],
        [Path(folder, "uv", "uv.toml") for folder in system],
    ]
    for paths in levels:
        if path := next(filter(_is_for_uv, paths), None):
            yield path, _table(path)


def _is_for_uv(path: Path) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    return path.name == "uv.toml" or bool(re.search(rb"\[\s*tool\.uv\b", path.read_bytes()))


def _table(path: Path) -> Mapping[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = _parse(text) if re.search("index|find-links|insecure|keyring", text) else {}
    except (OSError, ValueError) as error:
        raise Error(
            f"cannot read uv's settings in {path}: {error}. Correct it, or set UV_NO_CONFIG=1."
        ) from None
    return table.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else table


def _parse(text: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        from rules_torch.pins.fetch import pip_program

        tomllib = pip_program.toml_reader()
    return tomllib.loads(text)
