#include <mkl_service.h>
#include <mkl_spblas.h>

#include <algorithm>
#include <stdexcept>

#include "canary/canary.h"

std::string canary::mkl_version() {
  MKLVersion version;
  mkl_get_version(&version);
  return std::to_string(version.MajorVersion) + "." + std::to_string(version.UpdateVersion);
}

std::vector<double> canary::sparse_product(std::vector<int> row_starts, std::vector<int> columns,
                                           std::vector<double> values,
                                           const std::vector<double>& vector) {
  const int width = static_cast<int>(vector.size());
  const auto is_outside = [&](int column) { return column < 0 || column >= width; };
  if (row_starts.size() < 2 || row_starts.front() != 0 ||
      !std::is_sorted(row_starts.begin(), row_starts.end()) ||
      static_cast<size_t>(row_starts.back()) != values.size() || columns.size() != values.size() ||
      std::any_of(columns.begin(), columns.end(), is_outside)) {
    throw std::invalid_argument("not compressed sparse rows of the vector's width");
  }

  std::vector<double> product(row_starts.size() - 1);
  sparse_matrix_t matrix;
  sparse_status_t status = mkl_sparse_d_create_csr(
      &matrix, SPARSE_INDEX_BASE_ZERO, static_cast<int>(product.size()), width, row_starts.data(),
      row_starts.data() + 1, columns.data(), values.data());
  if (status == SPARSE_STATUS_SUCCESS) {
    matrix_descr general{};
    general.type = SPARSE_MATRIX_TYPE_GENERAL;
    status = mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix, general, vector.data(), 0,
                             product.data());
    mkl_sparse_destroy(matrix);
  }
  if (status != SPARSE_STATUS_SUCCESS) {
    throw std::runtime_error("MKL failed with status " + std::to_string(status));
  }
  return product;
}
