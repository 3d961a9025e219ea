#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "canary/canary.h"

PYBIND11_MODULE(_native, module) {
  module.def("cuda_version", canary::cuda_version);
  module.def("cudnn_version", canary::cudnn_version);
  module.def("gpu_all_reduce", canary::gpu_all_reduce);
  module.def("gpu_convolution", canary::gpu_convolution);
  module.def("gpu_count", canary::gpu_count);
  module.def("gpu_matrix_product", canary::gpu_matrix_product);
  module.def("gpu_sum_of_squares", canary::gpu_sum_of_squares);
  module.def("mkl_version", canary::mkl_version);
  module.def("nccl_version", canary::nccl_version);
  module.def("openblas_version", canary::openblas_version);
  module.def("parallel_sum", canary::parallel_sum);
  module.def("sparse_product", canary::sparse_product);
}
