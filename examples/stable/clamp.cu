#include <torch/csrc/stable/accelerator.h>

#include "clamp.h"

namespace stable_clamp {
namespace {

constexpr int kThreads = 256;

__global__ void kernel(const float* from, float* to, int64_t count, float limit) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) to[i] = value(from[i], limit);
}

Tensor clamp(const Tensor& given, double limit) {
  const torch::stable::accelerator::DeviceGuard guard(given.get_device_index());
  const Tensor input = dense_floats(given);
  Tensor output = torch::stable::empty_like(input);
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(input.get_device_index(), &stream));
  kernel<<<input.numel() / kThreads + 1, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(
      input.const_data_ptr<float>(), output.mutable_data_ptr<float>(), input.numel(), limit);
  const cudaError_t status = cudaGetLastError();
  STD_TORCH_CHECK(status == cudaSuccess, cudaGetErrorString(status));
  return output;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(stable_clamp, CUDA, library) { library.impl("clamp", TORCH_BOX(&clamp)); }

}  // namespace stable_clamp
