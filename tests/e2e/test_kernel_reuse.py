"""Kernels are optimized and assembled again only if their code has changed."""

import gzip
import json
import shlex
import uuid
from pathlib import Path

import pytest

from rules_torch.commands.report import execution_log
from rules_torch.pins import variants
from support import projects
from support.bazel import Bazel, copy_checkout

KERNELS = """
#include <cassert>
#include <cstdio>
#include <mma.h>
#include "shape.h"
__constant__ float table[2] = {1e-40f, 3.0f / 7};
template <class T> __device__ T curve(T x) { return sqrt(x) / sin(x) + x * x + 1; }
template <class F> __global__ void __launch_bounds__(64) apply(F f, float* __restrict__ x) {
  __shared__ float row[64];
  row[threadIdx.x] = x[threadIdx.x] / (1e-40f * 2 + table[blockIdx.x]);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 4; ++i) x[i] = f(row[i]) + curve(row[i]) + curve(double(x[i])) / 3;
  assert(x[0] > 0);
  if (x[1] < 0) printf("%f", powf(x[1], x[2]));
}
__global__ void fill(Shape shape, int* out) { *out = shape.width * SCALE; }
void launch(float* x) { apply<<<1, 64>>>([] __device__(float v) { return expf(v); }, x); }

struct Tag {};
__device__ int never_called(int x) { return x + 1; }
__device__ int never_read = 5;
__managed__ int shared_with_host;
__device__ __noinline__ int apart(const Shape& shape, Tag) { return shape.height; }
__global__ void many(const __grid_constant__ Shape shape, volatile int* v, unsigned long long* u,
                     half* h, float* f, __int128* wide, cudaTextureObject_t texture) {
  const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
  v[0] = primes[v[1]] + apart(shape, Tag()) + abs(v[3]) + __popc(v[4]);
  v[5] = max(__clz(v[6]), __shfl_xor_sync(~0u, shape.width, 1)) + __brev(shared_with_host++);
  u[0] = atomicCAS_system(u + 1, 1, 2) + atomicAdd_block(u + 2, 3) + __ldg(u + 3) + clock64();
  wide[0] = wide[1] * wide[2] / wide[3];
  asm volatile("add.f32 %0, %0, %1;" : "+f"(f[0]) : "f"(tex1D<float>(texture, 0)) : "memory");
  printf("llvm.nvvm.\\xff");
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, h, 16);
  load_matrix_sync(b, h + 256, 16);
  fill_fragment(c, atomicAdd(f, h[0]));
  mma_sync(c, a, b, c);
  store_matrix_sync(f, c, 16, mem_row_major);
}
"""
# The front end writes this out, and counts its temporaries.
UNCALLED = """
struct Unused {};
__device__ int pick(Unused, int x) { return x; }
__device__ int uncalled(int x) { return pick(Unused(), x) * 2; }
"""
SHAPE = "struct Shape { int height, width; };\nconstexpr int SCALE = 3;\n"
SPLIT = {
    "plain": [],
    "fast": ["--use_fast_math", "-lineinfo", "--expt-relaxed-constexpr", "-std=c++20"],
    "mixed": ["-ftz=true", "-fmad=false", "-prec-div=false", "-w", "--diag-suppress=177,550"],
    "strict": ["--diag-warn=177", "--diag-error=550", "-std=c++14", "-prec-sqrt=false"],
}
WHOLE = {"debug": ["-G"]}
BUILD = """
load("//bazel:defs.bzl", "cuda_library")
config_setting(name = "whole", define_values = {"cicc": "whole"})
[cuda_library(name = name, srcs = ["k.cu", "shape.h"], copts = copts + ["--extended-lambda"],
              reuse_kernels = select({":whole": False, "//conditions:default": True}))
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
def test_the_halves_of_cicc_give_what_the_whole_gives(bazel, cuda):
    offered = KNOWN.bundles[f"{cuda}-toolkit"].facts["archs"]
    archs = {"8.0", "9.0a", [a for a in offered if a[-1].isdigit()][-1]}
    archs.update([a for a in offered if a.endswith("f")][:1])
    flags = ["//k:all", f"--config={cuda}", f"--cuda_archs={';'.join(sorted(archs))}"]
    whole, halves = built(bazel, *flags, "--define=cicc=whole"), built(bazel, *flags)
    assert sum(name.endswith(".ptx") for _, name in whole) == len(archs) * len(SPLIT | WHOLE)
    assert [key for key in whole if whole[key] != halves[key]] == []
    for (target, name), content in halves.items():
        if name.endswith(".code") and target in SPLIT:
            assert gzip.decompress(content).startswith(b"BC\xc0\xde")
            assert b"sandbox" not in gzip.decompress(content)
        if name in ("sm_80.reached", "sm_90a.reached") and target in SPLIT:
            before = halves[target, name.replace("reached", "code")]
            assert b"never_called" in gzip.decompress(before)
            assert b"never_called" not in gzip.decompress(content)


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
