#include <mkl_service.h>
#include <mkl_spblas.h>

#include <stdexcept>

#include "canary/canary.h"
#include "sparse_rows.h"

std::string canary::openblas_version() { return ""; }

std::string canary::mkl_version() {
  MKLVersion version;
  mkl_get_version(&version);
  return std::to_string(version.MajorVersion) + "." + std::to_string(version.UpdateVersion);
}

std::vector<double> canary::sparse_product(std::vector<int> row_starts, std::vector<int> columns,
                                           std::vector<double> values,
                                           const std::vector<double>& vector) {
  check_sparse_rows(row_starts, columns, values, vector);
  const int width = static_cast<int>(vector.size());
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
