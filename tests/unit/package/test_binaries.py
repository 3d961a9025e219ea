"""Stripping and setting a search path, judged by binutils and by the loader."""

import ctypes
import subprocess

import pytest

from rules_torch.actions.package import dynamic_section, strip
from support.packages import binutil, library

DEBUG = '.section .debug_info\n.fill 1000\n.section .comment\n.string "kept"\n.text\nlocal: ret'


def readelf(option, path):
    result = subprocess.run(
        [binutil("readelf"), "-W", option, path], capture_output=True, text=True
    )
    assert result.stderr == ""
    return result.stdout


def sections(path):
    lines = readelf("--section-headers", path).splitlines()
    return sorted(line.split("] ")[1].split()[0] for line in lines if "] ." in line)


@pytest.mark.parametrize("ours", [True, False], ids=["our-layout", "another-linker"])
def test_strip_keeps_the_sections_that_binutils_keeps(tmp_path, ours):
    linked = library(tmp_path / "liba.so", defines=["a"], text=DEBUG, ours=ours)
    streamed, reference = tmp_path / "streamed.so", tmp_path / "reference.so"
    assert strip.copy(linked, streamed)
    subprocess.run([binutil("strip"), "--strip-unneeded", "-o", reference, linked], check=True)
    assert sections(streamed) == sections(reference) != sections(linked)
    assert "kept" in readelf("--string-dump=.comment", streamed)
    assert readelf("--dyn-syms", streamed) == readelf("--dyn-syms", linked)
    ctypes.CDLL(streamed).a()


def test_strip_declines_a_binary_that_keeps_its_relocations(tmp_path):
    linked = library(tmp_path / "liba.so", "--emit-relocs", calls=["b"], ours=True)
    assert not strip.copy(linked, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_an_edit_in_place_loads_even_after_a_users_strip(tmp_path):
    first = library(tmp_path / "far/libfirst.so", defines=["first"])
    library(tmp_path / "far/libsecond.so", defines=["second"])
    old = ("--enable-new-dtags", "-rpath", "/old")
    path = library(tmp_path / "liba.so", first, *old, defines=["a"], calls=["second"], ours=True)
    segments = readelf("--program-headers", path)
    assert dynamic_section.edit(path, "$ORIGIN/far", ["libsecond.so"])

    assert readelf("--program-headers", path) == segments
    names = [line.split()[1::3] for line in readelf("--dynamic", path).splitlines() if "[" in line]
    assert names == [
        ["(NEEDED)", "[libfirst.so]"],
        ["(NEEDED)", "[libsecond.so]"],
        ["(RPATH)", "[$ORIGIN/far]"],
        ["(SONAME)", "[liba.so]"],
    ]
    subprocess.run([binutil("strip"), path], check=True)
    ctypes.CDLL(path).a()


@pytest.mark.parametrize(
    ("ours", "rpath", "more"), [(False, "x", 0), (True, "x" * 2048, 0), (True, "x", 16)]
)
def test_without_room_nothing_is_changed(tmp_path, ours, rpath, more):
    path = library(tmp_path / "liba.so", defines=["a"], ours=ours)
    before = path.read_bytes()
    assert not dynamic_section.edit(path, rpath, ["libb.so"] * more)
    assert path.read_bytes() == before
