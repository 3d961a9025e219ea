"""The canary under every CUDA version, Python and linkage. `tools/test --full` runs them all."""

import hashlib
import itertools
import re
import shutil
import subprocess
import tarfile

import pytest

from rules_torch.pins import lock
from support import canary
from support.consumers import built, run
from support.packages import binutil, tree

LINKAGES = ["shared", "static", "bundled", "off"]
CHOICES = {
    "cudnn": LINKAGES,
    "nccl": LINKAGES,
    "mkl": LINKAGES,
    "cudart": LINKAGES[:3],
    "distributed": ["true", "false"],
}
CUDA = ["--config=cu121", "--config=sm90"]


def pairs(row):
    return set(itertools.combinations(row.items(), 2))


def pairwise():
    """Few rows, in which every value meets every value of each other flag."""
    rows = [
        dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())
    ]
    missing = set().union(*map(pairs, rows))
    while missing:
        best = max(rows, key=lambda row: len(pairs(row) & missing))
        missing -= pairs(best)
        yield best


def full(*values, **options):
    return pytest.param(*values, marks=pytest.mark.full, **options)


def check(bazel, folder, *flags, python="3.12"):
    wheel = built(bazel, folder, canary.WHEEL, *flags, f"--python={python}")
    interpreter = canary.install(wheel, folder / "env", python)
    return wheel, canary.report(run(interpreter, "-m", "canary"))


@pytest.mark.parametrize(
    "config", ["cu121", *map(full, ["cu124", "cu126", "cu128", "cu129", "cu130"])]
)
def test_every_cuda_loads_its_own_libraries(bazel, tmp_path, config):
    _, report = check(bazel, tmp_path, f"--config={config}", "--config=sm90", "--mkl=off")
    assert report["Thrust"][0] == f"{config[2:4]}.{config[4]}"
    assert lock.named(f"{config}-cudnn").version.startswith(report["cuDNN"][0])
    assert report["NCCL"][0] == lock.named(f"{config}-nccl").version


@pytest.mark.parametrize("python", ["3.11", *map(full, ["3.10", "3.12", "3.13"])])
def test_every_python_has_the_same_requirements(bazel, tmp_path, python):
    wheel, report = check(bazel, tmp_path, python=python)
    assert (report["OpenMP"][1], report["MKL"][1]) == ("ok", "ok")
    assert canary.requirements(wheel) == ['mkl==2024.2.2; platform_system == "Windows"']


@pytest.fixture(scope="module")
def static_cudnn(tmp_path_factory):
    """Flags for a stand-in with the layout of NVIDIA's archive, its real headers and no kernels.

    It knows its version only if a member that nothing refers to was linked, as cuDNN's engines are.
    """
    top = tmp_path_factory.mktemp("cudnn") / "cudnn-archive"
    (top / "lib").mkdir(parents=True)
    (top / "LICENSE").write_text("A stand-in.\n")
    (headers,) = tree("cu121-cudnn").glob("nvidia/cudnn/include")
    text = "".join(path.read_text() for path in sorted(headers.glob("cudnn*.h")))
    names = sorted(set(re.findall(r"^(cudnn\w+)\(", text, re.MULTILINE)) - {"cudnnGetVersion"})
    members = {
        "graph": "long version; long cudnnGetVersion() { return version; }"
        + "".join(f"int {name}() {{ return 1; }}" for name in names),
        "engines": "extern long version;"
        "__attribute__((constructor)) static void enrol() { version = 90100; }",
    }
    for name, source in members.items():
        code = top.parent / f"{name}.o"
        subprocess.run(
            [binutil("gcc"), "-fPIC", "-xc", "-c", "-", "-o", code],
            input=source.encode(),
            check=True,
        )
        run(binutil("ar"), "qcD", top / "lib" / f"libcudnn_{name}_static.a", code)

    def plain(member):
        return member.replace(deep=False, mtime=0, uid=0, gid=0, uname="", gname="")

    archive = top.with_suffix(".tar")
    with tarfile.open(archive, "w") as file:
        file.add(top, top.name, filter=plain)
        file.add(headers, f"{top.name}/include", filter=plain)
    return [
        f"--repo_env=RULES_TORCH_CUDNN_ARCHIVE={archive}",
        f"--repo_env=RULES_TORCH_CUDNN_SHA256={hashlib.sha256(archive.read_bytes()).hexdigest()}",
    ]


def case(row, marks):
    return pytest.param(row, marks=marks, id=",".join(f"{k}={v}" for k, v in row.items()))


QUICK = [
    dict(zip(CHOICES, values, strict=True))
    for values in [
        ("static", "off", "shared", "static", "true"),
        ("off", "static", "off", "bundled", "false"),
    ]
]


@pytest.mark.parametrize(
    "row", [case(row, ()) for row in QUICK] + [case(row, pytest.mark.full) for row in pairwise()]
)
def test_contents_and_requirements_follow_the_linkage(bazel, tmp_path, static_cudnn, row):
    flags = [f"--{name}={value}" for name, value in row.items()]
    wheel, report = check(bazel, tmp_path, *CUDA, *flags, *static_cudnn)
    linkage = row | ({"nccl": "off"} if row["distributed"] == "false" else {})

    assert report["MKL"][1] == ("left out" if linkage["mkl"] == "off" else "ok")
    assert report["cuDNN"][0] == ("-" if linkage["cudnn"] == "off" else "9.1.0")
    assert (report["NCCL"][0] == "-") == (linkage["nccl"] == "off")
    required = " ".join(line for line in canary.requirements(wheel) if "Linux" in line)
    inside = " ".join(path.name for path in tmp_path.glob("env/lib/*/*/canary/lib/*"))
    for name, project in [("cudnn",) * 2, ("nccl",) * 2, ("mkl",) * 2, ("cudart", "cuda-runtime")]:
        assert (project in required) == (linkage[name] == "shared"), name
        assert (f"lib{name}" in inside) == (linkage[name] == "bundled"), name


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ("ARCHIVE=", "--repo_env=RULES_TORCH_CUDNN_ARCHIVE=/absolute/path/or/URL"),
        ("ARCHIVE=/no/such.tar", "/no/such.tar is neither a URL nor"),
        (f"SHA256={'0' * 64}", "Checksum was"),
    ],
    ids=["unset", "missing", "wrong-hash"],
)
def test_static_cudnn_without_its_archive_is_an_error(bazel, static_cudnn, change, says):
    flags = [*CUDA, "--cudnn=static", *static_cudnn, f"--repo_env=RULES_TORCH_CUDNN_{change}"]
    assert says in bazel.fails("build", "--nobuild", "//examples/canary", *flags)


def test_the_manylinux2014_wheel_runs_on_glibc_2_17(bazel, tmp_path):
    wheel = built(bazel, tmp_path, canary.WHEEL, "--config=manylinux2014")
    assert "manylinux_2_17_x86_64" in wheel.name
    python = canary.install(wheel, tmp_path / "env")
    glibc = tree("sysroot-2.17") / "sysroot/lib"
    # This loader cannot start a position-independent program that is only named to it.
    old_python = shutil.copy(python.resolve(), tmp_path)
    loader = glibc / "ld-linux-x86-64.so.2"
    run(tree("patchelf") / "bin/patchelf", "--set-interpreter", loader, old_python)
    # The sysroot has no libstdc++. GCC's own is built for this glibc, and the audit has checked
    # that the wheel uses none of its newer symbols.
    libraries = f"{glibc}:{tree('gcc-11')}/runtime"
    code = "import os, canary.__main__ as c; c.main(); print(os.confstr('CS_GNU_LIBC_VERSION'))"
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    paths = {"LD_LIBRARY_PATH": libraries, "PYTHONHOME": tree("python-3.12"), "PYTHONPATH": site}
    output = run(old_python, "-c", code, **paths)
    assert output.endswith("glibc 2.17\n")
    assert canary.report(output)["MKL"][1] == "ok"


def test_the_runtime_works_under_the_old_policy(bazel):
    assert "PASSED" in bazel("test", "//tests/cc:all", "--config=manylinux2014").stdout
