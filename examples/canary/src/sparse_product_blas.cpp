// The sparse product where there is no MKL: OpenBLAS multiplies each row's stored values.
#include "canary/canary.h"
#include "sparse_rows.h"

extern "C" {
double ddot_(const int* count, const double* x, const int* x_step, const double* y,
             const int* y_step);
const char* openblas_get_config();
}

std::string canary::mkl_version() { return ""; }

std::string canary::openblas_version() {
  const std::string words = openblas_get_config();  // "OpenBLAS 0.3.30 DYNAMIC_ARCH ..."
  const size_t start = words.find(' ') + 1;
  return words.substr(start, words.find(' ', start) - start);
}

std::vector<double> canary::sparse_product(std::vector<int> row_starts, std::vector<int> columns,
                                           std::vector<double> values,
                                           const std::vector<double>& vector) {
  check_sparse_rows(row_starts, columns, values, vector);
  std::vector<double> gathered, product;
  for (int column : columns) gathered.push_back(vector[column]);
  for (size_t row = 0; row + 1 < row_starts.size(); ++row) {
    const int start = row_starts[row], count = row_starts[row + 1] - start, step = 1;
    product.push_back(ddot_(&count, values.data() + start, &step, gathered.data() + start, &step));
  }
  return product;
}
