"""Requirements, search paths and copies follow from a component's linkage, in each format."""

import dataclasses
import shutil
import subprocess
import sys
import zipfile

import pytest

from rules_torch.actions.package.description import Component, Linked
from rules_torch.audit.claims import Claims
from rules_torch.audit.package import Package
from rules_torch.errors import Error
from rules_torch.formats import container
from support.packages import build, description, library

SITE = "lib/python3.12/site-packages"


@pytest.fixture(params=[True, False], ids=["our-layout", "another-linker"])
def parts(request, tmp_path):
    """Our library needs a vendor's, which finds a second vendor's by DT_RUNPATH."""
    jit = library(tmp_path / "libjit.so.1", defines=["jit"])
    runpath = ("--enable-new-dtags", "-rpath", "$ORIGIN:$ORIGIN/../../jit/lib")
    sparse = library(tmp_path / "libsparse.so.1", jit, *runpath, defines=["sparse"], calls=["jit"])
    ours = library(
        tmp_path / "libdemo.so", sparse, defines=["demo"], calls=["sparse"], ours=request.param
    )
    (tmp_path / "LICENSE").write_text("terms")

    def describe(format, linkage, **fields):
        components = tuple(
            Component(
                name,
                "1",
                license_files={str(tmp_path / "LICENSE"): "LICENSE"},
                linkage=linkage,
                libraries=(file,),
                requirement=f"vendor-{name}==1",
                markers='platform_system == "Linux"',
                wheel_dir=f"vendor/{name}/lib",
                conda=f"conda-{name} 1.*",
            )
            for name, file in (("jit", jit), ("sparse", sparse))
        )
        linked = (Linked("//demo:lib", "native", ours, "lib/libdemo.so"),)
        return description(format, **{"components": components, "linked": linked, **fields})

    return describe


def read(path):
    return Package.read(path, Claims(), container.DEFAULT_EXPANSION)


def ours(package):
    return next(binary for path, binary in package.binaries() if path.endswith("/libdemo.so"))


@pytest.mark.parametrize(
    ("format", "linkage", "with_deps", "copied", "rpath", "requirement"),
    [
        ("wheel", "shared", True, False, "$ORIGIN/../../vendor/sparse/lib", "vendor-sparse==1; "),
        ("wheel", "bundled", True, True, "$ORIGIN", None),
        ("conda", "shared", True, False, "$ORIGIN/../../../..", "conda-sparse 1.*"),
        ("conda", "bundled", True, True, "$ORIGIN/../../../..", None),
        ("archive", "shared", True, True, "$ORIGIN", None),
        ("archive", "shared", False, False, "$ORIGIN", None),
        ("archive", "bundled", False, True, "$ORIGIN", None),
    ],
)
def test_delivery(tmp_path, parts, format, linkage, with_deps, copied, rpath, requirement):
    package = read(build(tmp_path / "out", parts(format, linkage, with_deps=with_deps)))
    for ending in ("/lib/libsparse.so.1", "licenses/third_party/sparse/LICENSE"):
        assert any(path.endswith(ending) for path in package.members) == copied
    assert (ours(package).rpath[0], ours(package).rpath[-1]) == ("$ORIGIN", rpath)
    required = [line for line in package.requirements if "sparse" in line]
    assert [line[: len(requirement)] for line in required] == ([requirement] if requirement else [])


def test_decoys_on_ld_library_path_lose_even_behind_a_vendors_runpath(tmp_path, parts):
    site = tmp_path / SITE
    zipfile.ZipFile(build(tmp_path / "out", parts("wheel", "shared"))).extractall(site)
    for name in ("jit", "sparse"):
        (site / f"vendor/{name}/lib").mkdir(parents=True)
        shutil.copy(tmp_path / f"lib{name}.so.1", site / f"vendor/{name}/lib")
        library(tmp_path / f"decoys/lib{name}.so.1", defines=[name])

    def loaded(path):
        code = f"import ctypes; ctypes.CDLL('{path}'); print(open('/proc/self/maps').read())"
        environment = {"LD_LIBRARY_PATH": str(tmp_path / "decoys")}
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)

    assert "decoys/libjit" in loaded(site / "vendor/sparse/lib/libsparse.so.1")
    maps = loaded(site / "demo/lib/libdemo.so")
    assert "vendor/jit/lib/libjit" in maps
    assert "/decoys/" not in maps


def test_a_shared_component_needs_a_requirement(tmp_path, parts):
    components = [dataclasses.replace(c, conda="") for c in parts("conda", "shared").components]
    with pytest.raises(Error, match="shared component jit, which has no `conda`"):
        build(tmp_path / "out", parts("conda", "shared", components=components))


def test_an_unsound_package_is_not_written(tmp_path, parts):
    with pytest.raises(Error, match=r"(?s)fails its audit.*needs libsparse\.so\.1"):
        build(tmp_path / "out", parts("wheel", "shared", components=()))
    assert list((tmp_path / "out").iterdir()) == []


def test_a_symbol_above_the_policy_stops_the_build(tmp_path):
    (tmp_path / "map").write_text("GLIBC_2.34 { global: new_call; };")
    libc = library(tmp_path / "libc.so.6", f"--version-script={tmp_path}/map", defines=["new_call"])
    new = library(tmp_path / "libdemo.so", libc, calls=["new_call"])
    described = description(linked=(Linked("//demo:lib", "native", new, "lib/libdemo.so"),))
    with pytest.raises(Error, match=r"libdemo\.so needs GLIBC_2\.34 of libc\.so\.6 for new_call"):
        build(tmp_path / "out", described)
