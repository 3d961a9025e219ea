// Kernels with much of what device code can do, for kernel_reuse.py. They are never run.
#include <cassert>
#include <cstdio>
#include <mma.h>

struct Shape { int height, width; };
constexpr int SCALE = 3;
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
  printf("llvm.nvvm.\xff");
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
