"""Each check of the audit finds a package that is really broken, and passes its sound twin."""

import struct
from pathlib import Path

import pip._vendor.distlib
import pytest

from rules_torch.audit import report
from rules_torch.audit.claims import Claims
from rules_torch.audit.symbols import Outside
from rules_torch.errors import Error
from support.packages import library, wheel, zip_file

LAUNCHER = Path(pip._vendor.distlib.__file__).with_name("t64.exe")


def findings(*packages, **options):
    reports = report.audit(packages, report.Options(**options))
    return [f"{f.severity} {f.check} {f.path} {f.message}" for r in reports for f in r.findings]


def only(*packages, **options):
    (finding,) = findings(*packages, **options)
    return finding


@pytest.fixture
def core(tmp_path):
    return library(tmp_path / "libcore.so", defines=["core"])


def user(core, *flags):
    return library(core.with_name("libuser.so"), core, *flags, defines=["user"], calls=["core"])


def test_a_sound_wheel_has_no_finding(tmp_path, core):
    files = {"demo/lib/libcore.so": core, "demo/libuser.so": user(core, "-rpath", "$ORIGIN/lib")}
    assert findings(wheel(tmp_path, files)) == []


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ({"demo/a.py": "b"}, "demo/a.py does not have the hash"),
        ({"demo/a.py": None}, "demo/a.py is listed in RECORD, but is not in the package"),
        ({"demo/b.py": ""}, "demo/b.py is not listed in RECORD"),
        ({"demo-1.0.dist-info/RECORD": None}, "demo-1.0.dist-info/RECORD is missing"),
        ({"other-1.0.dist-info/RECORD": ""}, " has 2 .dist-info folders"),
    ],
)
def test_record(tmp_path, then, expected):
    found = findings(wheel(tmp_path, {"demo/a.py": "a"}, then=then))
    assert found[0].startswith(f"error record {expected}")


def test_a_cut_library(tmp_path, core):
    cut = core.read_bytes()[:-300]
    assert "demo/libcore.so is a damaged binary" in only(wheel(tmp_path, {"demo/libcore.so": cut}))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("2_28", "2_17", "WHEEL has the tags"), ("demo-1.0", "demo-1.1", "says 'demo 1.0'")],
)
def test_a_renamed_wheel(tmp_path, old, new, expected):
    sound = wheel(tmp_path, {})
    assert expected in findings(sound.rename(sound.with_name(sound.name.replace(old, new))))[0]


@pytest.mark.parametrize(
    ("path", "platform", "expected"),
    [
        ("demo/a.so", "manylinux_2_28_aarch64", "is ELF for x86_64, but the package is for"),
        ("demo/a.so", "win_amd64", "is ELF for x86_64, but the package is for win_amd64"),
        ("demo/a.so", "any", "but the package is for any"),
        ("demo/a.cpython-311-x86_64-linux-gnu.so", "manylinux_2_28_x86_64", "is for cp311"),
    ],
)
def test_a_binary_for_something_else(tmp_path, core, path, platform, expected):
    assert expected in findings(wheel(tmp_path, {path: core}, platform=platform))[0]


@pytest.mark.parametrize(
    ("system", "version", "platform", "sound"),
    [
        ("libc.so.6", "GLIBC_2.28", "manylinux_2_28_x86_64", True),
        ("libc.so.6", "GLIBC_2.34", "manylinux_2_28_x86_64", False),
        ("libc.so.6", "GLIBC_2.28", "manylinux2014_x86_64", False),
        ("libstdc++.so.6", "GLIBCXX_3.4.24", "manylinux_2_28_x86_64", True),
        ("libstdc++.so.6", "GLIBCXX_3.4.29", "manylinux_2_28_x86_64", False),
        ("libstdc++.so.6", "CXXABI_1.3.8", "manylinux_2_17_x86_64", False),
    ],
)
def test_symbol_versions(tmp_path, system, version, platform, sound):
    (tmp_path / "map").write_text(f"{version} {{ global: core; }};")
    stub = library(tmp_path / system, "--version-script", tmp_path / "map", defines=["core"])
    found = findings(wheel(tmp_path, {"demo/libuser.so": user(stub)}, platform=platform))
    start = f"error symbol-versions demo/libuser.so needs {version} of {system} for core,"
    assert [finding[: len(start)] for finding in found] == ([] if sound else [start])


def test_a_library_that_nothing_brings(tmp_path):
    files = {"demo/libuser.so": user(library(tmp_path / "libcublasLt.so.12", defines=["core"]))}
    assert "needs libcublasLt.so.12, which is not inside" in only(wheel(tmp_path, files))
    assert "needs libcublasLt" in only(wheel(tmp_path, files, ['nvidia-cublas; extra == "gpu"']))
    given = {"outside": Outside({"libcublasLt.so.12": tmp_path / "libcublasLt.so.12"})}
    assert findings(wheel(tmp_path, files, ["nvidia-cublas-cu12==12.1.3.1"]), **given) == []
    assert findings(wheel(tmp_path, files, ["torch==2.6.0"]), **given) == []
    assert findings(wheel(tmp_path, files), claims=Claims(provided=("libcublas*",)), **given) == []


def test_an_undefined_symbol(tmp_path, core):
    def package(*calls, text=""):
        module = library(tmp_path / "a.so", core, calls=["core", *calls], text=text)
        return wheel(tmp_path, {"demo/a.so": module}, ["libcore"])

    python = library(tmp_path / "python", defines=["PyLong_FromLong"])
    outside = Outside({"libcore.so": core}, python)
    assert findings(package("PyLong_FromLong"), outside=outside) == []
    assert findings(package("optional", text=".weak optional"), outside=outside) == []
    for name in ("forgotten", "PyOf_A_Later_Version", "cuInit"):
        expected = f"error undefined demo/a.so needs {name}, which neither"
        assert only(package(name), outside=outside).startswith(expected)
    assert "not checked: pass --with for libcore.so" in only(package("forgotten"))


def test_a_library_may_take_a_symbol_from_the_one_that_loads_it(tmp_path):
    plugin = library(tmp_path / "libplugin.so", calls=["host"])
    host = library(tmp_path / "libhost.so", plugin, "-rpath", "$ORIGIN", defines=["host"])
    assert findings(wheel(tmp_path, {"demo/libplugin.so": plugin, "demo/libhost.so": host})) == []
    assert "needs host" in only(wheel(tmp_path, {"demo/libplugin.so": plugin}))


def test_other_systems(tmp_path):
    files = {"demo/a.so": user(library(tmp_path / "libc.musl-x86_64.so.1", defines=["core"]))}
    assert only(wheel(tmp_path, files, platform="musllinux_1_2_x86_64")).startswith("warning")
    assert "error needed" in only(wheel(tmp_path, files))
    assert "cannot read" in only(wheel(tmp_path, {}, platform="macosx_11_0_arm64"))


def test_a_library_out_of_reach(tmp_path, core):
    files = {"demo/lib/libcore.so": core, "demo/libuser.so": user(core, "-rpath", "$ORIGIN")}
    assert "search path does not lead to demo/lib/libcore.so" in only(wheel(tmp_path, files))


def test_a_library_inherits_the_rpath_of_the_one_that_loads_it(tmp_path, core):
    top = library(tmp_path / "libtop.so", user(core), "-rpath", "$ORIGIN", calls=["user"])
    files = {f"demo/{path.name}": path for path in (core, tmp_path / "libuser.so", top)}
    assert findings(wheel(tmp_path, files)) == []


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-rpath", "$ORIGIN:/opt/lib"], "searches the absolute path /opt/lib"),
        (["-rpath", "$ORIGIN:lib"], "searches 'lib', which depends on the working directory"),
        (["-rpath", "$ORIGIN", "--enable-new-dtags"], "LD_LIBRARY_PATH can replace libcore.so"),
    ],
)
def test_rpath(tmp_path, core, flags, expected):
    files = {"demo/libcore.so": core, "demo/libuser.so": user(core, *flags)}
    assert expected in only(wheel(tmp_path, files))


def test_executable_stack_and_waiving(tmp_path):
    broken = wheel(tmp_path, {"demo/a.so": library(tmp_path / "a.so", "-z", "execstack")})
    assert only(broken).startswith("error executable-stack demo/a.so")
    assert only(broken, waived={"executable-stack": "why"}).startswith("warning executable-stack")
    with pytest.raises(Error, match="no check 'stack'"):
        findings(broken, waived={"stack": "why"})


def test_static_symbols(tmp_path, core):
    cudnn = library(tmp_path / "libcudnn.so.9", defines=["cudnnCreate"])
    assert "exports cudnnCreate" in only(wheel(tmp_path, {"demo/libdemo.so": cudnn}))
    assert findings(wheel(tmp_path, {"demo/libcudnn.so.9": cudnn})) == []
    claims = Claims(static_symbols=("co.e",))
    assert "exports core" in only(wheel(tmp_path, {"demo/a.so": core}), claims=claims)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/a/.cache/bazel/1/execroot/_main/a.cc", "error build-paths demo/a.so holds"),
        ("/builder/src/a.cpp", "warning build-paths demo/a.so holds the source paths /builder"),
        ("pytorch/c10/execroot/a.cpp", None),
    ],
)
def test_paths_in_a_binary(tmp_path, text, expected):
    binary = library(tmp_path / "a.so", text=f'.section .rodata\n.string "{text}"')
    found = findings(wheel(tmp_path, {"demo/a.so": binary}))
    assert [finding[: len(expected)] for finding in found] == ([expected] if expected else [])


def test_a_path_across_two_reads(tmp_path):
    data = b"\0" * ((4 << 20) - 12) + b"/home/a/execroot/_main"
    assert "/home/a/execroot/" in only(wheel(tmp_path, {"demo/data": data}))


def test_paths_in_cmake_files(tmp_path):
    def package(value):
        text = f'set_target_properties(a PROPERTIES INTERFACE_LINK_LIBRARIES "{value}")'
        return zip_file(tmp_path / "a.zip", {"a/share/cmake/ATargets.cmake": text})

    assert "absolute path /opt/mkl/libmkl.a" in only(package("b;/opt/mkl/libmkl.a"))
    assert findings(package("${_IMPORT_PREFIX}/lib/libb.so")) == []


def test_architectures(tmp_path):
    def entry(kind, arch, flags):
        return struct.pack("<HHIQ12xI8xQ16x", kind, 0x101, 64, 0, arch, flags)

    entries = entry(2, 80, 0) + entry(2, 90, 1 << 20) + entry(1, 90, 0)
    (tmp_path / "fatbin").write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 192) + entries)
    text = f'.section .nv_fatbin, "a"\n.incbin "{tmp_path / "fatbin"}"'
    package = wheel(tmp_path, {"demo/a.so": library(tmp_path / "a.so", text=text)})

    def declared(*codes):
        return findings(package, claims=Claims(gpu_codes=codes))

    assert declared("sm_80", "sm_90a", "compute_90") == []
    assert "declares sm_90, but holds sm_80, compute_90, sm_90a" in declared("sm_80", "sm_90")[0]
    assert declared("sm_80", "sm_90a")[0].startswith("warning architectures  also holds compute_90")


def test_size(tmp_path):
    package = wheel(tmp_path, {"demo/a.exe.data": LAUNCHER.read_bytes()[2:]})
    assert "its largest file is demo/a.exe.data" in only(package, max_size_mb=0.01)
    assert findings(package, max_size_mb=1) == []


def test_the_files_of_a_release_agree(tmp_path):
    def one(python, *requires, version="1.0+cu121"):
        return wheel(tmp_path, {}, requires, version, python)

    first = one("cp311", "a>=1", 'b; python_version < "3.12"')
    assert findings(first, one("cp312", "b ; python_version<'3.12'", "a >= 1")) == []
    assert findings(first, one("cp312", "a>=1", version="1.0+cpu")) == []
    assert "in Requires-Dist: b;" in only(first, one("cp312", "a>=1"))
    assert "has version 1.1+cpu, unlike" in only(first, one("cp312", version="1.1+cpu"))


def test_windows_binaries(tmp_path):
    def package(data, *requires, platform="win_amd64", **more):
        return wheel(tmp_path, {"demo/a.pyd": data, **more}, requires, platform=platform)

    sound = LAUNCHER.read_bytes()
    needs_mkl = sound.replace(b"KERNEL32.dll", b"mkl_rt.2.dll")
    assert findings(package(sound)) == []
    assert "needs mkl_rt.2.dll, which is not inside" in only(package(needs_mkl))
    assert findings(package(needs_mkl, "mkl")) == []
    assert findings(package(needs_mkl, **{"demo/bin/MKL_RT.2.DLL": sound})) == []
    assert "is PE for x86_64" in only(package(sound, platform="win_arm64"))
