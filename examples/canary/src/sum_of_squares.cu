#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include "canary/canary.h"
#include "device.h"

namespace {

constexpr int kThreads = 256;

__global__ void square(float* values, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= values[index];
}

}  // namespace

float canary::gpu_sum_of_squares(const std::vector<float>& values) {
  const DeviceVector device(values);
  const int count = static_cast<int>(values.size());
  square<<<count / kThreads + 1, kThreads>>>(device.data(), count);
  check(cudaGetLastError());
  return thrust::reduce(thrust::device, device.data(), device.data() + count);
}
