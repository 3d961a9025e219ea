"""Small binaries and packages, sound and broken, for the tests of packaging and of the audit."""

import dataclasses
import functools
import hashlib
import subprocess
import zipfile

from rules_torch.actions.package import __main__ as packer
from rules_torch.actions.package.description import Description, Metadata, Platform, Variant
from rules_torch.audit.records import record_hash
from rules_torch.pins import fetch, lock
from support import ROOT

TAG = "manylinux_2_28_x86_64"


@functools.cache
def tree(bundle):
    return fetch.tree(lock.named(bundle))


def binutil(name):
    return tree("gcc-11") / "bin" / f"x86_64-conda-linux-gnu-{name}"


def library(path, *flags, defines=(), calls=(), text="", ours=False):
    """Link a real shared library that defines some functions, which call some others.

    With `ours`, it has the linker and the layout of our toolchain.
    """
    lines = [f".globl {name}\n.type {name}, @function\n{name}:" for name in defines]
    lines += [f"call {name}@PLT" for name in calls]
    source = path.with_name(path.name + ".s")
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("\n".join([".text", *lines, "ret", text, ""]))
    subprocess.run([binutil("as"), source, "-o", f"{source}.o"], check=True)
    link = ["-shared", "-soname", path.name, "-z", "noexecstack", "--build-id"]
    link += ["--disable-new-dtags", "--allow-shlib-undefined", f"{source}.o", *flags]
    lld = [tree("lld") / "bin/ld.lld", "-T", ROOT / "toolchains/gcc/layout.ld"]
    linker = lld if ours else [binutil("ld")]
    subprocess.run([*linker, *link, "-o", path], check=True, capture_output=True)
    return path


def zip_file(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, _bytes(content))
    return path


def wheel(folder, files, requires=(), version="1.0", python="cp312", platform=TAG, then=None):
    """Write a wheel without our packer. `then` changes files after RECORD is written."""
    info, tag = f"demo-{version}.dist-info", f"{python}-{python}-{platform}"
    metadata = f"Metadata-Version: 2.1\nName: demo\nVersion: {version}\n"
    files = {
        **files,
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    rows = [
        f"{name},{record_hash(hashlib.sha256(data).hexdigest())},{len(data)}\n"
        for name, data in zip(files, map(_bytes, files.values()), strict=True)
    ]
    files = {**files, f"{info}/RECORD": "".join(rows) + f"{info}/RECORD,,\n", **(then or {})}
    kept = {name: content for name, content in files.items() if content is not None}
    return zip_file(folder / f"demo-{version}-{tag}.whl", kept)


def _bytes(content):
    if isinstance(content, str):
        return content.encode()
    return content if isinstance(content, bytes) else content.read_bytes()


def description(format="wheel", metadata=None, variant=None, **fields):
    """A description as the rules write it. `metadata` and `variant` hold the fields to change."""
    cpu = Variant("cpu", None, (), (), "3.12", "linux_x86_64", True, True, False, {})
    site_packages = "" if format == "archive" else "lib/python3.12/site-packages"
    tools = {name: str(binutil(name)) for name in ("ar", "objcopy", "strip")}
    return Description(
        label="//demo",
        format=format,
        root="demo",
        metadata=dataclasses.replace(Metadata("demo", "1.0", "cpu"), **(metadata or {})),
        variant=dataclasses.replace(cpu, **(variant or {})),
        platform=Platform(TAG, "linux-64", ("__glibc >=2.28",), site_packages, "bin", "lib"),
        tools={**tools, "patchelf": str(tree("patchelf") / "bin" / "patchelf")},
        top="libdemo",
        conda_name="demo",
        conda_build="cpu_py312_0",
        **fields,
    )


def build(folder, described):
    """Pack and audit a description, and return the package."""
    names = {
        "wheel": f"demo-{described.metadata.version}-cp312-cp312-{TAG}.whl",
        "archive": "libdemo.zip",
        "conda": f"demo-{described.metadata.public_version}-cpu_py312_0.conda",
    }
    folder.mkdir(parents=True, exist_ok=True)
    packer.build(described, folder / names[described.format])
    return folder / names[described.format]
