"""Kernels are optimized and assembled again only if their code has changed."""

import gzip
import json
import shlex
import uuid
from pathlib import Path

import pytest

from rules_torch.commands.bump import kernel_reuse
from rules_torch.formats import execution_log
from rules_torch.pins import variants
from rules_torch.pins.resolve import state
from support import projects
from support.bazel import Bazel, copy_checkout

# The front end writes this out, and counts its temporaries.
UNCALLED = """
struct Unused {};
__device__ int pick(Unused, int x) { return x; }
__device__ int uncalled(int x) { return pick(Unused(), x) * 2; }
"""
SHAPE = "struct Shape { int height, width; };\nconstexpr int SCALE = 3;\n"
KERNELS = kernel_reuse.KERNELS.read_text().replace(SHAPE, '#include "shape.h"\n')
SPLIT = kernel_reuse.FLAGS
WHOLE = {"debug": ["-G"]}
BUILD = """
load("//bazel:defs.bzl", "cuda_library")
[cuda_library(name = name, srcs = ["k.cu", "shape.h"], copts = copts + ["--extended-lambda"],
              reuse_kernels = True)
 for name, copts in %r.items()]
"""
STEPS = ["CudaDevice", "CudaPrune", "CudaOptimize", "CudaAssemble"]
KNOWN = variants.load()


@pytest.fixture(scope="module")
def bazel(tmp_path_factory):
    root = copy_checkout(tmp_path_factory.mktemp("reuse"))
    (root / "k").mkdir()
    files = {"BUILD.bazel": BUILD % (SPLIT | WHOLE), "k.cu": KERNELS, "shape.h": SHAPE}
    for name, text in files.items():
        (root / "k" / name).write_text(text)
    bazel = Bazel(root, [f"--output_base={tmp_path_factory.mktemp('output_base')}"])
    yield bazel
    bazel("clean", "--expunge", check=False)


def built(bazel, *arguments):
    """The bytes of every result of cicc and ptxas, by the target and the file's name."""
    bazel("clean")
    bazel("build", "--remote_download_all", *arguments)
    files = (bazel.workspace / "bazel-bin/k/_objs").glob("*/k/k.cu.parts/sm_*")
    return {(file.parts[-4], file.name): file.read_bytes() for file in files}


@pytest.mark.parametrize(
    "cuda",
    [pytest.param(c, marks=[pytest.mark.full] * (c != "cu121")) for c in KNOWN.cudas if c != "cpu"],
)
def test_the_stages_of_cicc_give_what_the_whole_gives(bazel, cuda):
    archs = kernel_reuse.architectures(KNOWN.bundles[f"{cuda}-toolkit"].facts["archs"])
    flags = ["//k:all", f"--config={cuda}", f"--cuda_archs={';'.join(archs)}"]
    whole, stages = built(bazel, *flags, "--kernel_reuse=false"), built(bazel, *flags)
    assert sum(name.endswith(".ptx") for _, name in whole) == len(archs) * len(SPLIT | WHOLE)
    assert [key for key in whole if whole[key] != stages[key]] == []
    assert not [name for _, name in whole if name.endswith((".code", ".reached"))]
    assert ("plain", "sm_80.reached") in stages
    for (target, name), content in stages.items():
        if name.endswith(".code") and target in SPLIT:
            assert gzip.decompress(content).startswith(b"BC\xc0\xde")
            assert b"sandbox" not in gzip.decompress(content)
        if name in ("sm_80.reached", "sm_90a.reached") and target in SPLIT:
            before = stages[target, name.replace("reached", "code")]
            assert b"never_called" in gzip.decompress(before)
            assert b"never_called" not in gzip.decompress(content)


def test_a_toolkit_that_has_not_passed_runs_cicc_whole(bazel):
    def steps():
        graph = bazel("aquery", "//k:plain", "--config=cu130", "--config=sm90").stdout
        return [step for step in STEPS if f"Mnemonic: {step}\n" in graph]

    assert steps() == STEPS
    path = bazel.workspace / "third_party/locks/cu130-toolkit.json"
    untested = json.loads(original := path.read_bytes())
    del untested["facts"]["kernel_reuse"]
    path.write_text(json.dumps(untested))
    try:
        assert steps() == ["CudaDevice", "CudaAssemble"]
    finally:
        path.write_bytes(original)


def test_bumps_own_test_tells_equal_code_from_other_code(monkeypatch):
    monkeypatch.setattr(kernel_reuse, "architectures", lambda offered: ["8.0"])
    monkeypatch.setattr(kernel_reuse, "FLAGS", {"fast": SPLIT["fast"], **WHOLE})
    ours = state.load(state.OUR_MANIFEST)
    (failure,) = kernel_reuse.failures(ours, "cu130")
    assert failure.startswith("for 8.0 -G: nvcc gives cicc a flag that")

    def with_other_rounding(path):
        Path(path).write_text(Path(path).read_text().replace("-fma=1", "-fma=0"))
        return json.loads(Path(path).read_text())

    monkeypatch.setattr(kernel_reuse, "planned", with_other_rounding)
    monkeypatch.setattr(kernel_reuse, "FLAGS", {"plain": []})
    (failure,) = kernel_reuse.failures(ours, "cu130")
    assert failure == "for 8.0: cicc gives other PTX in stages than whole"


@pytest.mark.parametrize(
    ("shape", "steps"),
    [
        ("struct Other { int unused; };\nint host_only(Other);\n" + SHAPE, 1),
        (UNCALLED + SHAPE, 2),
        (SHAPE.replace("height, width", "width, height"), 4),
        (SHAPE.replace("3", "5"), 4),
    ],
    ids=["unused declarations", "uncalled functions", "a layout", "a constant"],
)
@pytest.mark.parametrize("target", ["//k:plain", "//k:fast"])
def test_a_header_counts_only_as_far_as_kernels_use_it(bazel, target, shape, steps):
    flags, header = [target, "--config=cu130", "--config=sm90"], bazel.workspace / "k/shape.h"
    bazel("build", *flags)
    header.write_text(shape)
    try:
        ran = {spawn.mnemonic for spawn in bazel.spawns(*flags)}
    finally:
        header.write_text(SHAPE)
    assert [step for step in STEPS if step in ran] == STEPS[:steps]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("__device__ int f() { return missing; }", '"missing" is undefined'),
        ('__global__ void f() { asm("" :: "n"(clock())); }', "integral constant"),
    ],
)
def test_an_error_in_device_code_is_all_that_is_said(bazel, line, message):
    header = bazel.workspace / "k/shape.h"
    header.write_text(f"{SHAPE}#ifdef __CUDA_ARCH__\n{line}\n#endif\n")
    try:
        result = bazel("build", "//k:plain", "--config=cu130", "--config=sm90", check=False)
    finally:
        header.write_text(SHAPE)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.full
def test_a_further_torch_reuses_kernels_and_gives_the_bytes_of_a_build_alone(tmp_path, bazel_in):
    files = {
        "setup.py": "from setuptools import setup\n"
        "from torch.utils.cpp_extension import BuildExtension, CUDAExtension\n"
        "module = CUDAExtension('two', ['m.c', 'half.cu', 'version.cu'],"
        " extra_compile_args={'nvcc': ['-lineinfo']})\n"
        "setup(name='two', ext_modules=[module], cmdclass={'build_ext': BuildExtension})\n",
        "m.c": '__attribute__((visibility("default"))) void* PyInit_two() { return 0; }\n',
        "half.cu": "#include <c10/util/Half.h>\n"
        f"__global__ void k{uuid.uuid4().hex}(c10::Half* x) {{ x[0] = x[1] * x[2]; }}\n",
        "version.cu": "#include <torch/version.h>\n"
        f"__global__ void k{uuid.uuid4().hex}(int* x) {{ *x = TORCH_VERSION_MINOR; }}\n",
    }
    (source := tmp_path / "two").mkdir()
    for name, text in files.items():
        (source / name).write_text(text)
    options, log = [source, "--cuda=13.0", "--python=3.12", "--archs=9.0"], tmp_path / "log"
    logged = ["-o", tmp_path, "--", f"--execution_log_compact_file={log}"]
    result = projects.wheel(*options, "--torch=2.13,2.16", *logged)
    assert result.returncode == 0, result.stderr
    late = [s for s in execution_log.read(log) if s.mnemonic in ("CudaOptimize", "CudaAssemble")]
    assert [Path(s.name).parent.name for s in late if not s.cached] == ["version.cu.parts"] * 2

    exported = projects.wheel(*options, "--torch=2.16", "--export", tmp_path / "kept")
    flags = shlex.split(exported.stdout)[4:]
    (alone,) = bazel_in(tmp_path / "kept").outputs("//:wheel", *flags, "--disk_cache=")
    assert alone.read_bytes() == Path(result.stdout.splitlines()[1]).read_bytes()

    (sbom,) = bazel_in(tmp_path / "kept").outputs("//:wheel", *flags, "--output_groups=sbom")
    tools = json.loads(sbom.read_bytes())["metadata"]["tools"]["components"]
    assert "llvmlite" in [tool["name"] for tool in tools]
