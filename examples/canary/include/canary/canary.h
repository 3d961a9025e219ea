// A small library that uses every part of the toolchain. A function whose library was left out of
// the build throws std::runtime_error, as a GPU function does without a GPU.
#pragma once

#include <string>
#include <vector>

namespace canary {

// The version of each library as loaded, or an empty string where it was left out.
std::string cuda_version();
std::string cudnn_version();
std::string mkl_version();
std::string nccl_version();
std::string openblas_version();

// The number of usable GPUs.
int gpu_count();

// OpenMP.
double parallel_sum(const std::vector<double>& values);

// MKL, or OpenBLAS on aarch64: a matrix in compressed sparse rows, times a vector.
std::vector<double> sparse_product(std::vector<int> row_starts, std::vector<int> columns,
                                   std::vector<double> values, const std::vector<double>& vector);

// A kernel, then Thrust.
float gpu_sum_of_squares(const std::vector<float>& values);

// cuBLAS: the product of two square matrices, stored by rows.
std::vector<float> gpu_matrix_product(const std::vector<float>& left,
                                      const std::vector<float>& right);

// cuDNN: the cross-correlation of a signal with a shorter filter.
std::vector<float> gpu_convolution(const std::vector<float>& signal,
                                   const std::vector<float>& filter);

// NCCL: every GPU contributes `values`, and the sum is returned.
std::vector<float> gpu_all_reduce(const std::vector<float>& values);

}  // namespace canary
