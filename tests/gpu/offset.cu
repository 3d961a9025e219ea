#include "tests/gpu/offset.cuh"
#include "tests/gpu/scale.cuh"

__device__ int scale_and_offset(int value) { return scale(value) + 1; }

static __global__ void kernel(int* result) { *result = scale(7); }
void launch_in_library(int* result) { kernel<<<1, 1>>>(result); }

// No CUDA file names this kernel. NCCL names its own only in a C++ table.
__global__ void launched_elsewhere(int* result) { *result = scale(8); }
