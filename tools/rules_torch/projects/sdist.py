"""Makes the project's own sdist the same on every machine."""

from __future__ import annotations

import gzip
import io
import re
import tarfile
from pathlib import Path

from rules_torch.projects.machine.programs import EPOCH


def _with_dynamic_requirements(text: bytes) -> bytes:
    """PKG-INFO that lets the wheel require its torch. Before 2.2, every field may change."""
    first, _, rest = text.partition(b"\n")
    is_free = re.search(rb"(?im)^Dynamic: requires-dist$", text) or re.search(rb"1\.|2\.1", first)
    return text if is_free else b"\n".join([first, b"Dynamic: requires-dist", rest])


def normalize(sdist: Path, destination: Path, adds_requirements: bool) -> Path:
    """Write it again in one order, with no time, owner or umask of this machine."""
    with (
        tarfile.open(sdist) as source,
        destination.open("wb") as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as result,
    ):
        for member in sorted(source, key=lambda each: each.name):
            mode = 0o755 if member.mode & 0o100 else 0o644
            plain = member.replace(mtime=EPOCH, mode=mode, uid=0, gid=0, uname="", gname="")
            plain.pax_headers = {}
            content = source.extractfile(member) if member.isfile() else None
            if content and adds_requirements and member.name.partition("/")[2] == "PKG-INFO":
                text = _with_dynamic_requirements(content.read())
                plain.size, content = len(text), io.BytesIO(text)
            result.addfile(plain, content)
    return destination
