"""A manifest's table of `sources`, which stands for one command line of `wheel`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rules_torch.commands.wheel import options as command_line
from rules_torch.commands.wheel.tasks import Order
from rules_torch.launcher import path_flags
from rules_torch.pins.manifest.document import Node

KEYS = ("sources", "archs", "env", "with", "patches", "settings", "platform", "local_version")
# That of the rules. A release never depends on the active environment.
_PYTHON = "3.12"
_FILE = re.compile(r"(?:-r\s*|--requirement[=\s]+)(.+)")


def listed(node: Node) -> tuple[str, ...]:
    values = node.texts() if isinstance(node.value, list) else (node.text(),)
    if not values:
        raise node.error(f"{node.name} is empty, so nothing would be built. Give it a value.")
    return values


def _texts(node: Node | None) -> tuple[str, ...]:
    return () if node is None or node.value == [] else listed(node)


def _pairs(node: Node | None, prefix: str = "") -> Iterator[str]:
    """From `["KEY=VALUE"]` or `{ KEY = "VALUE" }`. Keys keep their letter case and their dots."""
    if not node or not isinstance(node.value, Mapping):
        yield from _texts(node)
        return
    for key, value in node.value.items():
        inner = Node(node.document, (*node.keys, key), value)
        if isinstance(value, Mapping):
            yield from _pairs(inner, f"{prefix}{key}.")
            continue
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, bool):
                raise inner.error(f'{key} must be the text that the build expects, such as "1".')
            text = each if isinstance(each, str) else Node(node.document, inner.keys, each).text()
            yield f"{prefix}{key}={text}"


def _patches(node: Node | None, here: Path) -> list[Path]:
    paths = [here / Path(text).expanduser() for text in _texts(node)]
    if node and (lacking := [path for path in paths if not path.is_file()]):
        raise node.error(f"there is no file {lacking[0]}. A path starts at the manifest's folder.")
    return paths


def order(table: Node, flags: Sequence[str], local: str | None) -> Order:
    """`local` is the manifest's local version, which yields to the table's own."""
    fields = table.children(("targets", "torch", "cuda", "python", "flags", *KEYS))
    here = table.document.path.parent
    if "targets" in fields:
        raise fields["targets"].error("a table has `targets` or `sources`. Give each its own.")
    if "torch" not in fields:
        raise table.error(
            f'{table.name} names no torch. Add one, such as torch = "2.13", or "none".'
        )
    options = command_line.parse([".", f"--python={_PYTHON}"])
    texts = listed(fields["sources"])
    options.sources = [text for text in texts if not _FILE.fullmatch(text)]
    options.files = [match[1] for match in map(_FILE.fullmatch, texts) if match]
    for key in fields.keys() & {"torch", "cuda", "python", "archs"}:
        setattr(options, key, ",".join(listed(fields[key])))
    if options.torch.endswith(".whl") and "://" not in options.torch:
        options.torch = str(here / Path(options.torch).expanduser())
    if "native" in (options.archs or "").lower():
        raise fields["archs"].error("`native` differs between machines. Name the architectures.")
    if "platform" in fields:
        options.platform = fields["platform"].text().lower()
    if own := fields.get("local_version"):
        local = "" if own.value == "" else own.text()
    options.local_version, options.requires = local, list(_texts(fields.get("with")))
    options.env = list(_pairs(fields.get("env")))
    options.config_setting = list(_pairs(fields.get("settings")))
    options.bazel_flags = path_flags.with_absolute_paths(flags, here)
    patches = _patches(fields.get("patches"), here)
    if patches and (options.files or len(texts) > 1):
        raise fields["patches"].error("patches are for one source. Give it a table of its own.")
    return Order(options, here, patches, table.error)
