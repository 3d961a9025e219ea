"""Small archives of each kind that the fetcher unpacks."""

import hashlib
import io
import tarfile
import zipfile


class Link(str):
    """The target of a symbolic link, in place of a file's content."""


def tar(members, compression="gz"):
    """A file whose content starts with #! is executable, and every file is writable by all."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, Link):
                info.type, info.linkname = tarfile.SYMTYPE, content
            else:
                info.size, info.mode = len(content), 0o777 if content[:2] == "#!" else 0o666
            archive.addfile(info, io.BytesIO(content.encode()))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def deb(members):
    parts = {"debian-binary": b"2.0\n", "control.tar": b"odd", "data.tar.xz": tar(members, "xz")}
    return b"!<arch>\n" + b"".join(
        f"{name:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in parts.items()
    )


def pin(content):
    """The fields by which a lock pins a file."""
    return {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}


def listing(tree):
    """The inverse of `tar`."""
    return {
        str(path.relative_to(tree)): Link(path.readlink())
        if path.is_symlink()
        else path.read_text()
        for path in tree.rglob("*")
        if path.is_symlink() or path.is_file()
    }
