#include <ATen/Dispatch.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "swish.h"

namespace swish {
namespace {

constexpr int kThreads = 256;

// With `input`, multiplies `data` by the slope there. Without, replaces it by its value.
template <class T>
__global__ void kernel(T* data, const T* input, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) data[i] = input ? data[i] * slope(input[i]) : value(data[i]);
}

at::Tensor launch(const at::Tensor& source, const at::Tensor& input) {
  const c10::cuda::CUDAGuard guard(source.device());
  at::Tensor output = source.clone(at::MemoryFormat::Contiguous);
  AT_DISPATCH_FLOATING_TYPES(output.scalar_type(), "swish", [&] {
    kernel<<<output.numel() / kThreads + 1, kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(
        output.data_ptr<scalar_t>(), input.defined() ? input.const_data_ptr<scalar_t>() : nullptr,
        output.numel());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return output;
}

at::Tensor forward(const at::Tensor& input) { return launch(input, {}); }

at::Tensor backward(const at::Tensor& gradient, const at::Tensor& input) {
  check_pair(gradient, input);
  return launch(gradient, input.contiguous());
}

}  // namespace

TORCH_LIBRARY_IMPL(swish, CUDA, library) {
  library.impl("forward", forward);
  library.impl("backward", backward);
}

}  // namespace swish
