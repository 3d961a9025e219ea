"""Kernels are optimized and assembled again only if their code has changed."""

import gzip
import json
import uuid
import zipfile
from pathlib import Path

import pytest

from rules_torch.actions.nvcc import share
from rules_torch.commands.bump import kernel_reuse
from rules_torch.formats import execution_log
from rules_torch.pins import variants
from rules_torch.pins.resolve import state
from support import kernels, projects
from support.bazel import Bazel, copy_checkout
from support.machine_code import machine_code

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
SHORTCUTS = """
load("//bazel:defs.bzl", "cuda_library")
cuda_library(name = "all_kinds", srcs = glob(["*.cu", "**/*.h"]), includes = ["include"],
             reuse_kernels = True, trim_headers = True)
"""
STEPS = ["CudaDevice", "CudaPrune", "CudaOptimize", "CudaAssemble"]
KNOWN = variants.load()


@pytest.fixture(scope="module")
def bazel(tmp_path_factory):
    root = copy_checkout(tmp_path_factory.mktemp("reuse"))
    files = {"BUILD.bazel": BUILD % (SPLIT | WHOLE), "k.cu": KERNELS, "shape.h": SHAPE}
    for package, texts in {"k": files, "m": kernels.FILES | {"BUILD.bazel": SHORTCUTS}}.items():
        for name, text in texts.items():
            (root / package / name).parent.mkdir(parents=True, exist_ok=True)
            (root / package / name).write_text(text)
    bazel = Bazel(root, [f"--output_base={tmp_path_factory.mktemp('output_base')}"])
    yield bazel
    bazel("clean", "--expunge", check=False)


def built(bazel, *arguments):
    """The bytes of every result of cicc and ptxas, by the target and the file's name."""
    bazel("clean")
    bazel("build", "--remote_download_all", *arguments)
    files = (bazel.workspace / "bazel-bin/k/_objs").glob("*/k/k.cu.parts/sm_*")
    return {(file.parts[-4], file.name): file.read_bytes() for file in files}


def each_cuda(quick):
    cudas = [each for each in KNOWN.cudas if each != "cpu"]
    cases = [pytest.param(each, marks=[pytest.mark.full] * (each != quick)) for each in cudas]
    return pytest.mark.parametrize("cuda", cases)


@each_cuda(quick="cu130")
def test_the_machine_code_equals_stock_nvccs_with_every_shortcut(bazel, cuda):
    offered = KNOWN.bundles[f"{cuda}-toolkit"].facts["archs"]
    archs = [each for each in ("8.0", "8.6", "9.0", "10.0", "12.0") if each in offered]
    flags = ["//m:all_kinds", f"--config={cuda}", f"--cuda_archs={';'.join(archs)}"]
    stock = machine_code(bazel.outputs(*flags, "--stock_nvcc=true"), cuda)
    assert len([code for _, code in stock if code]) == kernels.KERNEL_COUNT * len(archs)
    assert machine_code(bazel.outputs(*flags, "--remote_download_all"), cuda) == stock

    parts = bazel.workspace / "bazel-bin/m/_objs/all_kinds/m"
    text = (parts / "common.cu.parts/host.trimmed").read_text()
    assert "fill_floats" in text
    assert "never_named" not in text

    def spared(ending):
        files = (path for path in parts.glob(f"*/sm_[89]?{ending}") if not path.stat().st_size)
        return {f"{path.parent.name.partition('.')[0]} {path.name[3:5]}" for path in files}

    everywhere = {f"{Path(name).stem} 86" for name in kernels.FILES if name.endswith(".cu")}
    on_hopper = {"limits 90", "bounds 90", "blocks 90"}
    parsed_once = everywhere - {"limits 86"} | on_hopper | {"built_in 90"}
    assert spared(".code") == (set() if cuda == "cu121" else parsed_once)
    optimized_once = {"by_architecture 86", "common 86", "common 90"} | on_hopper
    assert spared(".reached") == optimized_once


def test_a_further_architecture_repeats_no_optimizer(bazel):
    flags = ["//m:all_kinds", "--config=cu130", "--config=sm80"]
    bazel("build", *flags)
    spawns = bazel.spawns(*flags, "--config=sm89")
    late = {Path(s.name).name for s in spawns if s.mnemonic in ("CudaOptimize", "CudaAssemble")}
    assert late == {"sm_89.optimized", "sm_89.cubin"}
    bazel("build", *flags, "--config=sm89", "--remote_download_all")
    parts = bazel.workspace / "bazel-bin/m/_objs/all_kinds/m/common.cu.parts"
    assert (parts / "sm_89.optimized").read_bytes() == b""


@each_cuda(quick="cu121")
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
        has_llvm = name.startswith(("sm_8", "sm_9")) or cuda in ("cu128", "cu129", "cu130")
        if name.endswith(".pruned") and has_llvm and target in SPLIT:
            before = stages[target, name.replace("pruned", "code")]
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
    monkeypatch.setattr(kernel_reuse, "related_groups", lambda _: [])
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


def test_bumps_own_test_tells_which_architectures_can_share_an_optimizer(monkeypatch):
    monkeypatch.setattr(kernel_reuse, "FLAGS", {})
    monkeypatch.setattr(kernel_reuse, "SHARING_FLAGS", [[]])
    monkeypatch.setattr(kernel_reuse, "related_groups", lambda _: [["8.0", "8.6"], ["8.0", "7.5"]])
    (failure,) = kernel_reuse.failures(state.load(state.OUR_MANIFEST), "cu130")
    assert failure == "for 8.0: the optimizer gives other PTX for 7.5"


def test_bumps_own_test_tells_that_launch_bounds_set_some_architectures_apart(monkeypatch):
    monkeypatch.setattr(kernel_reuse, "FLAGS", {})
    monkeypatch.setattr(kernel_reuse, "SHARING_FLAGS", [["-DBOUNDED"]])
    monkeypatch.setattr(kernel_reuse, "related_groups", lambda _: [["8.0", "9.0", "8.6", "8.9"]])
    monkeypatch.delitem(share._MOST_BLOCKS, "sm_89")
    (failure,) = kernel_reuse.failures(state.load(state.OUR_MANIFEST), "cu130")
    assert failure == "for 8.0 -DBOUNDED: the optimizer gives other PTX for 8.9"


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
@pytest.mark.parametrize(("target", "gpu"), [("//k:plain", "sm120"), ("//k:fast", "sm90")])
def test_a_header_counts_only_as_far_as_kernels_use_it(bazel, target, gpu, shape, steps):
    flags, header = [target, "--config=cu130", f"--config={gpu}"], bazel.workspace / "k/shape.h"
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
def test_a_further_torch_reuses_kernels_and_gives_the_bytes_of_a_build_alone(tmp_path):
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
    assert {Path(s.name).parent.name for s in late if not s.cached} == {"version.parts"}

    alone, _ = projects.build(*options, "--torch=2.16", "--", "--disk_cache=")
    assert alone.read_bytes() == Path(result.stdout.splitlines()[1]).read_bytes()

    sbom = next(zipfile.Path(alone).glob("*.dist-info/sboms/*"))
    tools = json.loads(sbom.read_bytes())["metadata"]["tools"]["components"]
    assert "llvmlite" in [tool["name"] for tool in tools]
