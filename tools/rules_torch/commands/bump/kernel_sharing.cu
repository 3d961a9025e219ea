// Kernels for which newer GPUs have instructions or limits of their own, for kernel_reuse.py.
// The optimizer must treat them alike for related architectures. They are never run.
#include <cassert>
#include <cstdio>

#define KERNEL(name) \
  __global__ void name(int* i, unsigned* u, float* f, double* d, short* s, long long* l, int n)

KERNEL(extremes) {
  i[0] = max(i[1], 0) + max(min(i[3], i[4]), 0) + max(max(i[6], i[7]), i[8]) + max(i[2] + n, i[5]);
  f[0] = fmaxf(fmaxf(f[1], f[2]), f[3]) + (f[4] != f[4] ? f[4] : fmaxf(f[4], f[5]));
  f[6] = copysignf(fminf(fabsf(f[7]), fabsf(f[8])), f[7] * f[8]);
}
struct alignas(32) Wide { float x[8]; };
KERNEL(vectors) {
  short2 a = ((short2*)s)[1], b = ((short2*)s)[2];
  ((short2*)s)[0] = make_short2(a.x + b.x, a.y + b.y);
  ((short2*)s)[3] = make_short2(max(a.x, b.x), max(a.y, b.y));
  Wide x = ((Wide*)f)[n], y = ((Wide*)f)[1];
  for (int k = 0; k < 8; ++k) x.x[k] = x.x[k] * y.x[k] + 1;
  ((Wide*)f)[0] = x;
}
KERNEL(memory) {
  __shared__ int row[64];
  int* either = n ? row : i;
  i[0] = __isShared(either) + __isGlobal(either) + __cvta_generic_to_shared(row + n);
  __threadfence(), i[1] = atomicAdd(either, 1), __threadfence_block(), i[2] = atomicMax(row, n);
  __threadfence_system(), atomicAdd(f, 1), atomicAdd(f + 1, 2), atomicAdd(d, 1.), __syncwarp();
  atomicCAS((unsigned short*)s, 1, 2), atomicAdd_system(i + 3, 1), atomicAdd_block(f + 4, 1);
  i[4] = __syncthreads_or(n) + __reduce_add_sync(~0u, n) + __match_any_sync(~0u, n), __nanosleep(3);
  for (int k = threadIdx.x; k < n; k += blockDim.x) f[0] += __shfl_down_sync(~0u, __ldg(f + k), 1);
  memcpy(s, l, n);
}
KERNEL(bits) {
  u[0] = __funnelshift_l(u[1], u[2], 3) + __byte_perm(u[1], u[2], 0x5410) + (u[4] >> n & 0xff);
  u[3] = __dp4a(u[1], u[2], u[3]) + __mulhi(i[0], i[1]) + ((1u << n) - 1) + (i[3] << n >> n);
  l[0] = l[1] / l[2] + l[3] % 7 + (long long)i[0] * i[1] + min(max(i[1], -128), 127);
  ((__int128*)l)[4] = ((__int128*)l)[5] * ((__int128*)l)[6];
}

#define ONE(g) *f++ = g##f(f[9]), *d++ = g(d[9]);
#define TWO(g) *f++ = g##f(f[8], f[9]), *d++ = g(d[8], d[9]);
KERNEL(library) {
  ONE(acos) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(ceil) ONE(cos) ONE(cosh)
  ONE(erf) ONE(erfc) ONE(erfinv) ONE(exp) ONE(exp2) ONE(expm1) ONE(floor) ONE(lgamma) ONE(llrint)
  ONE(log) ONE(log1p) ONE(log2) ONE(rint) ONE(round) ONE(rsqrt) ONE(sin) ONE(sinh) ONE(sqrt)
  ONE(tan) ONE(tanh) TWO(atan2) TWO(fmod) TWO(hypot) TWO(nextafter) TWO(pow) TWO(remainder)
  f[0] = __expf(f[1]) / __logf(f[2]) + __frcp_rn(f[3]) + __saturatef(f[4]) + 1 / d[0];
}

struct Big { int a[200]; };
__device__ __noinline__ int pick(const Big& big) { return big.a[big.a[0]]; }
__device__ int next(int x) { return x + 1; }
__device__ int (*functions[])(int) = {next, nullptr};
__global__ void calls(Big copied, const __grid_constant__ Big kept, int* i) {
  i[0] = pick(copied) + pick(kept) + copied.a[i[1]] + functions[i[2]](i[3]);
  assert(i[0]), printf("%d", i[0]), free(malloc(i[0]));
}

// The optimizer computes values again, rather than keep them, to make room for more blocks.
template <int N> __device__ __forceinline__ void crowd(float* f, const float* g, int n) {
  float a[N];
  const float* p[N];
  for (int k = 0; k < N; ++k) a[k] = g[k * n], p[k] = g + k * n * 3 + threadIdx.x * k;
#pragma unroll 1
  for (int j = 0; j < n; ++j, __syncthreads())
    for (int k = 0; k < N; ++k) a[k] = a[k] * p[k][j] + a[(k + 1) % N];
  for (int k = 0; k < N; ++k) f[k * n + threadIdx.x] = a[k] + *p[k];
}
// Architectures differ only where few registers are in use, and how few depends on the bounds.
#ifdef BOUNDED
#define BOUNDS(...) __launch_bounds__(__VA_ARGS__)
#else
#define BOUNDS(...)
#endif
template <int THREADS, int BLOCKS, int N>
__global__ void BOUNDS(THREADS, BLOCKS) crowded(float* f, const float* g, int n) {
  crowd<N>(f, g, n);
}
template <int THREADS, int BLOCKS, int... N> void crowds() {
  int each[] = {(crowded<THREADS, BLOCKS, N><<<1, 1>>>(nullptr, nullptr, 0), 0)...};
}
template <int... THREADS> void all_crowds() {
  int each[] = {(crowds<THREADS, 0, 1, 2, 3, 4, 6, 8, 12>(), crowds<THREADS, 2, 2, 22>(), 0)...};
}
#ifdef BOUNDED
template void all_crowds<32, 64, 96, 128, 256, 384, 512, 768, 1024>();
template void crowds<128, 16, 6, 12, 22>();
template void crowds<32, 17, 12>();
#else
template void all_crowds<0>();
#endif
