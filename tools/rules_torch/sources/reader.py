"""Reads sources from arguments and from requirements files, with pip's own parsers."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from pip._internal.exceptions import PipError
from pip._internal.models.link import Link
from pip._internal.req import constructors, req_file
from pip._internal.req.req_install import InstallRequirement

from rules_torch import redact
from rules_torch.errors import Error
from rules_torch.pins.fetch import transfer
from rules_torch.pins.resolve.index import Index
from rules_torch.sources.spec import Spec, Wanted

_FORMS = "Give a folder, an sdist, a URL, git+URL@REF, or a name such as NAME==VERSION."


def read(texts: Sequence[str], files: Sequence[str], here: Path) -> Wanted:
    """`files` are paths or URLs of requirements files. Relative paths start at `here`.

    This changes the working folder while it runs, since pip's parsers use it.
    """
    with contextlib.chdir(here):
        specs = [_from_argument(text) for text in texts]
        lines = [line for file in files for line in _lines(file)]
        options = tuple(option for line in lines for option in _index_options(line))
        listed = [(line, _from_line(line)) for line in lines if line.requirement is not None]
    specs += [spec for line, spec in listed if not line.constraint]
    limits = [spec for line, spec in listed if line.constraint]
    if any(line.opts.require_hashes for line in lines):
        hashed = {spec.name for spec in limits if spec.hashes}
        for spec in specs:
            if not spec.hashes and spec.name not in hashed:
                raise Error(f"{spec.text} has no --hash, which --require-hashes demands. Add it.")
    return Wanted(
        [dataclasses.replace(spec, index_options=options) for spec in specs],
        [dataclasses.replace(spec, index_options=options) for spec in limits],
    )


@contextlib.contextmanager
def _parsing(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except (PipError, OSError, ValueError, LookupError) as error:
        said = str(getattr(error, "message", error)).strip()
        raise Error(f"cannot read {what}: {said}\n{fix}") from None


def _lines(file: str) -> list[req_file.ParsedLine]:
    parser = req_file.RequirementsFileParser(Index().session, req_file.get_line_parser(None))
    with _parsing(f"the requirements in {file}", "Correct that file, or its path."):
        return list(parser.parse(os.path.expanduser(file), constraint=False))


def _index_options(line: req_file.ParsedLine) -> Iterator[str]:
    """As with pip, they count only on a line of their own, and then for all sources."""
    if line.requirement is not None:
        return
    options = line.opts
    yield from ["--no-index"] * bool(options.no_index)
    yield from ["--pre"] * bool(options.pre)
    yield from [f"--index-url={options.index_url}"] * bool(options.index_url)
    yield from (f"--extra-index-url={url}" for url in options.extra_index_urls)
    yield from (f"--trusted-host={host}" for host in options.trusted_hosts)
    for place in options.find_links:
        folders = (Path(line.filename).parent / place, Path(place))
        found = next((folder.resolve() for folder in folders if folder.exists()), place)
        yield f"--find-links={found}"


def _from_argument(text: str) -> Spec:
    """Unlike for pip, the bare name of a folder or file that exists means that one."""
    if not text.strip():
        raise Error(f"a source is empty. {_FORMS}")
    if os.path.exists(path := os.path.expanduser(text)):
        return Spec(text, path=Path(path).resolve())
    with _parsing(f"the source {text}", _FORMS):
        return _spec(constructors.install_req_from_line(text), text)


def _from_line(line: req_file.ParsedLine) -> Spec:
    parsed = req_file.handle_requirement_line(line)
    with _parsing(f"line {line.lineno} of {line.filename}", _FORMS):
        settings = (parsed.options or {}).get("config_settings")
        requirement = constructors.install_req_from_parsed_requirement(
            parsed, config_settings=settings
        )
        return _spec(requirement, parsed.requirement)


def _spec(requirement: InstallRequirement, typed: str) -> Spec:
    name = canonicalize_name(requirement.name) if requirement.name else ""
    listed = requirement.hash_options.items()
    spec = Spec(
        text=name,
        name=name,
        marker=str(requirement.markers or ""),
        hashes=tuple((kind, each.lower()) for kind, digests in listed for each in digests),
        settings=requirement.config_settings or {},
    )
    if requirement.link:
        return _with_link(spec, requirement.link, typed)
    specifier = str(requirement.specifier)
    return dataclasses.replace(spec, text=name + specifier, specifier=specifier)


def _with_link(spec: Spec, link: Link, typed: str) -> Spec:
    folder = posixpath.normpath(link.subdirectory_fragment or ".")
    if folder.startswith("/") or ".." in folder.split("/"):
        raise Error(f"the subdirectory {folder} is outside its source. Give a path from its top.")
    spec = dataclasses.replace(
        spec,
        subdirectory="" if folder == "." else folder,
        hashes=spec.hashes or tuple((kind, each.lower()) for kind, each in link._hashes.items()),
    )
    if link.is_file:
        if not os.path.exists(link.file_path):
            raise Error(f"there is no {link.file_path}. {_FORMS}")
        # As it was typed, so that a lock holds no path of this machine.
        text = typed.partition(";")[0].strip()
        return dataclasses.replace(spec, text=text, path=Path(link.file_path).resolve())
    if link.scheme not in ("http", "https") and not (link.is_vcs and link.scheme[:4] == "git+"):
        raise Error(f"{transfer.shown(link.url)} is neither a git URL nor a download. {_FORMS}")
    text = redact.text(transfer.without_credentials(link.url.partition("#")[0]))
    text += f"#subdirectory={spec.subdirectory}" if spec.subdirectory else ""
    return dataclasses.replace(spec, text=text, url=link.url_without_fragment)
