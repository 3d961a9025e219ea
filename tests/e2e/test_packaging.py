"""The packaging rules, on the tiny package in parcel/."""

import zipfile

import pytest

from rules_torch.formats import elf
from support import ROOT, consumers
from support.consumers import built, run
from support.packages import binutil

PARCEL = "//tests/e2e/parcel"
MAIN = (ROOT / "tests/e2e/parcel/main.cc").read_text()


def test_the_wheel_installs_with_its_script_program_and_cmake_files(bazel, tmp_path):
    python = consumers.environment(tmp_path / "env")
    consumers.pip_install(python, "--no-index", built(bazel, tmp_path, f"{PARCEL}:wheel"))
    assert run(python.with_name("parcel-sum")) == "5050 1.2.3+cpu None\n"
    root = tmp_path / "env/lib/python3.12/site-packages/parcel"
    assert run(root / "bin/parcel_sum") == "5050 0\n"
    assert consumers.cmake_program(tmp_path / "user", MAIN, "Parcel 1.2", root) == "5050 1\n"


def test_the_static_archive_links_with_its_initialisers(bazel, tmp_path):
    top = consumers.unpack_and_move(built(bazel, tmp_path, f"{PARCEL}:static_archive"), tmp_path)
    assert not list(top.glob("lib/libparcel*.so"))
    assert consumers.cmake_program(tmp_path / "user", MAIN, "Parcel", top) == "5050 1\n"


def test_debug_symbols_are_apart_and_match_by_build_id(bazel, tmp_path):
    top = consumers.unpack_and_move(built(bazel, tmp_path, f"{PARCEL}:archive"), tmp_path)
    symbols = built(bazel, tmp_path, f"{PARCEL}:archive", "--output_groups=debug_symbols")
    library = top / "lib/libparcel.so"
    build_id = elf.build_id(library)
    name = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
    assert "helper_sum._omp_fn" in run(binutil("nm"), zipfile.ZipFile(symbols).extract(name, top))
    assert ".symtab" not in run(binutil("readelf"), "-S", library)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("stack_wheel", "parcel/lib/libstack.so asks for an executable stack"),
        ("leaky_wheel", "parcel/lib/libleaky.so exports helper_sum"),
        ("parcel_plugin_wheel", "needs libparcel.so, which is not inside"),
        ("unlicensed_wheel", "unlicensed_component has no licence file"),
    ],
)
def test_an_unsound_package_is_never_produced(bazel, target, message):
    assert message in bazel.fails("build", f"{PARCEL}:{target}")
    assert not list(ROOT.glob(f"bazel-bin/tests/e2e/parcel/{target}.dist/*"))


def test_a_pinned_library_needs_a_component(bazel, tmp_path):
    (tmp_path / "WORKSPACE").touch()
    (tmp_path / "BUILD.bazel").write_text(
        'load("@rules_torch//bazel:defs.bzl", "cpp_library")\n'
        'cpp_library(name = "fmt", visibility = ["//visibility:public"])\n'
    )
    build = ("build", "--nobuild", f"{PARCEL}:pinned_wheel")
    assert "nothing says what fmt is" in bazel.fails(
        *build, f"--override_repository=rt_fmt={tmp_path}"
    )
    bazel(*build)


def test_a_new_version_only_packs_again(bazel):
    (wheel,) = bazel.outputs(f"{PARCEL}:wheel")
    for earlier in wheel.parent.glob("parcel-2.0rc1*"):
        earlier.unlink()  # It would be up to date, and nothing would run.
    (spawn,) = bazel.spawns(f"{PARCEL}:wheel", "--package_version=2.0rc1")
    assert "/parcel-2.0rc1+cpu-cp312-" in spawn.name
    assert 'Write "2.0"' in bazel.fails("build", f"{PARCEL}:wheel", "--package_version=2.0+cpu")


@pytest.mark.parametrize(
    ("flags", "wheel", "conda", "archive"),
    [
        (
            "--config=cu121 --cudnn=off --mkl=bundled --nccl=static --distributed=false",
            "1.2.3+cu121.nocudnn.mklbundled.nodist-cp312-cp312-manylinux_2_28_x86_64",
            "1.2.3-cu121_nocudnn_mklbundled_nodist_py312_0",
            "cxx11-abi-shared-with-deps-1.2.3+cu121.nocudnn.mklbundled.nodist",
        ),
        (
            "--config=manylinux2014 --python=3.10 --cudnn=off",
            "1.2.3+cpu-cp310-cp310-manylinux_2_17_x86_64",
            "1.2.3-cpu_glibc217_py310_0",
            "shared-with-deps-1.2.3+cpu",
        ),
    ],
)
def test_file_names_tell_the_variant(bazel, flags, wheel, conda, archive):
    query = " + ".join(f"{PARCEL}:{name}" for name in ("wheel", "conda", "archive"))
    lines = bazel("cquery", "--output=files", query, *flags.split()).stdout.splitlines()
    assert {line.rpartition("/")[2] for line in lines} == {
        f"parcel-{wheel}.whl",
        f"parcel-{conda}.conda",
        f"libparcel-{archive}.zip",
    }
