#include "tests/gpu/check.cuh"

void launch_on_hopper(int* result);
void launch_twin(int* result);

namespace {
__constant__ int constant = 1;
__global__ void private_kernel(int* result) { *result = constant; }
}  // namespace

template <class Function>
__global__ void sum_of(int* result, Function function) {
  atomicAdd(result, function(threadIdx.x));
}

void launch_lambda(int* result) {
  const int step = 2;
  sum_of<<<1, 10>>>(result, [=] __device__(int index) { return index * step; });
}

int main() {
  require_gpu();
  expect("a private kernel", 1, [](int* result) { private_kernel<<<1, 1>>>(result); });
  expect("its twin in another file", 2, launch_twin);
  expect("a device lambda", 90, launch_lambda);
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  if (gpu.major == 9) expect("sm_90a", 90, launch_on_hopper);
}
