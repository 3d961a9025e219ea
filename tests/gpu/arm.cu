// Takes each part of CUDA that differs for aarch64: the runtimes, the driver and the sign of `char`.

#include <cuda.h>

#include <cstdio>

__host__ __device__ int marked_char() { return 0x12345600 + static_cast<char>(-1); }

__global__ void child(int* result) { *result = marked_char(); }

// A launch from a kernel needs the device's runtime.
__global__ void parent(int* result) { child<<<1, 1>>>(result); }

int main() {
  std::printf("%x %s %d", marked_char(), cudaGetErrorName(cudaSuccess), cuInit(0));
}
