// clamp(x, limit) = min(max(x, -limit), limit), for both processors.
#pragma once

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

namespace stable_clamp {

using torch::stable::Tensor;

C10_HOST_DEVICE inline float value(float x, float limit) {
  return x < -limit ? -limit : x > limit ? limit : x;
}

inline Tensor dense_floats(const Tensor& input) {
  STD_TORCH_CHECK(input.scalar_type() == torch::headeronly::ScalarType::Float,
                  "the input must be float32");
  return torch::stable::contiguous(input);
}

}  // namespace stable_clamp
