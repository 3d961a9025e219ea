#include <cublas_v2.h>

#include <cmath>

#include "canary/canary.h"
#include "device.h"

std::vector<float> canary::gpu_matrix_product(const std::vector<float>& left,
                                              const std::vector<float>& right) {
  const int side = static_cast<int>(std::lround(std::sqrt(left.size())));
  if (static_cast<size_t>(side) * side != left.size() || left.size() != right.size()) {
    throw std::invalid_argument("not two square matrices of one size");
  }
  const DeviceVector a(left), b(right), product(left.size());
  const auto handle = create(cublasCreate, cublasDestroy, cublasGetStatusString);
  const float one = 1, zero = 0;
  // cuBLAS stores by columns, so it sees both transposed, and the factors swap.
  check(cublasSgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b.data(), side,
                    a.data(), side, &zero, product.data(), side),
        cublasGetStatusString);
  return product.to_host();
}
