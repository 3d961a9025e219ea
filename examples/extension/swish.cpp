#include "swish.h"

#include <torch/extension.h>

namespace swish {
namespace {

at::Tensor forward(const at::Tensor& input) {
  at::Tensor output = input.clone(at::MemoryFormat::Contiguous);
  AT_DISPATCH_FLOATING_TYPES(input.scalar_type(), "swish", [&] {
    scalar_t* data = output.data_ptr<scalar_t>();
    for (int64_t i = 0, count = output.numel(); i < count; ++i) data[i] = value(data[i]);
  });
  return output;
}

at::Tensor backward(const at::Tensor& gradient, const at::Tensor& input) {
  check_pair(gradient, input);
  const at::Tensor x = input.contiguous();
  at::Tensor output = gradient.clone(at::MemoryFormat::Contiguous);
  AT_DISPATCH_FLOATING_TYPES(input.scalar_type(), "swish_backward", [&] {
    scalar_t* data = output.data_ptr<scalar_t>();
    const scalar_t* at = x.const_data_ptr<scalar_t>();
    for (int64_t i = 0, count = output.numel(); i < count; ++i) data[i] *= slope(at[i]);
  });
  return output;
}

}  // namespace

TORCH_LIBRARY(swish, library) {
  library.def("forward(Tensor input) -> Tensor");
  library.def("backward(Tensor gradient, Tensor input) -> Tensor");
}

TORCH_LIBRARY_IMPL(swish, CPU, library) {
  library.impl("forward", forward);
  library.impl("backward", backward);
}

}  // namespace swish

// Plain functions can be bound too.
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("describe", [](const at::Tensor& tensor) { return tensor.toString(); });
}
