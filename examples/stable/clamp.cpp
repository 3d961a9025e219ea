#include <Python.h>

#include "clamp.h"

namespace stable_clamp {
namespace {

Tensor clamp(const Tensor& given, double limit) {
  const Tensor input = dense_floats(given);
  Tensor output = torch::stable::empty_like(input);
  const float* from = input.const_data_ptr<float>();
  float* to = output.mutable_data_ptr<float>();
  for (int64_t i = 0, count = input.numel(); i < count; ++i) to[i] = value(from[i], limit);
  return output;
}

}  // namespace

STABLE_TORCH_LIBRARY(stable_clamp, library) {
  library.def("clamp(Tensor input, float limit) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(stable_clamp, CPU, library) { library.impl("clamp", TORCH_BOX(&clamp)); }

}  // namespace stable_clamp

// An empty module. Importing it registers the operator.
PyMODINIT_FUNC PyInit__C() {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
  return PyModule_Create(&module);
}
