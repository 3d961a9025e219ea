// swish(x) = x * sigmoid(x), and its derivative, for both processors.
#pragma once

#include <ATen/core/Tensor.h>

#include <cmath>

namespace swish {

template <class T>
C10_HOST_DEVICE T value(T x) {
  return x / (1 + std::exp(-x));
}

template <class T>
C10_HOST_DEVICE T slope(T x) {
  const T sigmoid = 1 / (1 + std::exp(-x));
  return sigmoid * (1 + x * (1 - sigmoid));
}

inline void check_pair(const at::Tensor& gradient, const at::Tensor& input) {
  TORCH_CHECK(gradient.sizes() == input.sizes() && gradient.dtype() == input.dtype() &&
                  gradient.device() == input.device(),
              "the gradient must have the input's shape, type and device");
}

}  // namespace swish
