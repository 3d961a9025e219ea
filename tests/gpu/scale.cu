#include "tests/gpu/scale.cuh"

__device__ int factor = 3;
__device__ int scale(int value) { return value * factor; }
