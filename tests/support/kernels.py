"""CUDA files that take each shortcut of a build, and files that must not."""

# Its folder makes this one of torch's headers, which are trimmed.
_LIBRARY = """
namespace at {
template <class T> __global__ void fill(T* out) { *out = 1; }
template <class T> __host__ __device__ T twice(T x) { return x + x; }
inline void fill_floats(float* out) { fill<<<1, 1>>>(out); }
inline float never_named() { return twice(1.0f); }
}
"""

_COMMON = """
#include <ATen/Functions.h>
#include <cstdio>
#include <cuda_fp16.h>
__device__ int counter;
__constant__ float weights[4] = {1, 2, 3, 4};
__device__ int up(int x) { return x + 1; }
__device__ int down(int x) { return x - 1; }
__device__ int (*steps[])(int) = {up, down};
__global__ void count(int n) { atomicAdd(&counter, steps[n](n)); }
__global__ void show(float* x) {
  printf("%d %f", counter, at::twice(expf(x[threadIdx.x]) * weights[counter]));
}
struct Row { half* __restrict__ x; };
__global__ void halves(Row row) { row.x[0] = __float2half(__half2float(row.x[1]) * 3); }
void launch(float* x) {
#ifndef __CUDA_ARCH__
  at::fill_floats(x);
#endif
}
"""

_BY_ARCHITECTURE = """
#include <cuda_bf16.h>
__global__ void brains(__nv_bfloat16* x) { x[0] = __hadd(x[1], x[2]); }
__global__ void generation(int* x) {
#if __CUDA_ARCH__ >= 900
  *x = 9;
#endif
}
"""

# The bitcode of these is the same for all architectures, and the PTX is not.
_BOUNDS = """
template <int THREADS, int BLOCKS, int N>
__global__ void __launch_bounds__(THREADS, BLOCKS) crowd(float* f, const float* g, int n) {
  float a[N];
  const float* p[N];
  for (int k = 0; k < N; ++k) a[k] = g[k * n], p[k] = g + k * n * 3 + threadIdx.x * k;
#pragma unroll 1
  for (int j = 0; j < n; ++j, __syncthreads())
    for (int k = 0; k < N; ++k) a[k] = a[k] * p[k][j] + a[(k + 1) % N];
  for (int k = 0; k < N; ++k) f[k * n + threadIdx.x] = a[k] + *p[k];
}
template __global__ void crowd<@>(float*, const float*, int);
"""
_BUILT_IN = "__global__ void pairs(unsigned* x) { x[0] = __vadd2(x[1], x[2]) + sinpif(x[3]); }\n"

# Its constant differs for 8.6, in no function's text.
_LIMITS = """
#if __CUDA_ARCH__ == 860
constexpr int most = 1536;
#else
constexpr int most = 2048;
#endif
constexpr int half_of_most() { return most / 2; }
template <int N = half_of_most()> struct Limit { static __device__ int get() { return N; } };
inline __device__ int limit() { return Limit<>::get(); }
__global__ void limited(int* x) { *x = limit(); }
"""

FILES = {
    "include/ATen/Functions.h": _LIBRARY,
    "common.cu": _COMMON,
    "by_architecture.cu": _BY_ARCHITECTURE,
    # Sharing is decided for a whole file, so together one could hide a fault in the other.
    "bounds.cu": _BOUNDS.replace("@", "128, 4, 3"),
    "blocks.cu": _BOUNDS.replace("@", "32, 17, 12"),
    "limits.cu": _LIMITS,
    "built_in.cu": _BUILT_IN,
}
KERNEL_COUNT = 10
