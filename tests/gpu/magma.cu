// MAGMA's batched solver, which is all its own kernels, and two eigensolvers, which call LAPACK.
// With the arguments BATCHES LOOPS, only the complex solvers run, that many times.

#include <magma_v2.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/gpu/magma.cuh"

namespace {

constexpr int kSize = 200;
constexpr int kWork = 100 * kSize * kSize;

template <class T>
T** batch_of_one(T* array) {
  return to_gpu(std::vector<T*>{array});
}

// 2 on the diagonal and -1 beside it.
std::vector<double> second_difference() {
  std::vector<double> matrix;
  for (int i = 0; i < kSize; ++i) {
    for (int j = 0; j < kSize; ++j) matrix.push_back(i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0);
  }
  return matrix;
}

template <class Expected>
bool agrees(const char* what, const std::vector<double>& actual, Expected expected) {
  int wrong = 0;
  for (int i = 0; i < kSize; ++i) wrong += !(std::abs(actual[i] - expected(i + 1)) < 1e-7);
  std::printf("%s: %d of %d are wrong\n", what, wrong, kSize);
  return wrong == 0;
}

bool solves(magma_queue_t queue) {
  std::vector<double> values(kSize, 2);
  double* column = to_gpu(values);
  double** matrices = batch_of_one(to_gpu(second_difference()));
  int** pivots = batch_of_one(to_gpu(std::vector<int>(kSize)));
  magma_dgetrf_batched(kSize, kSize, matrices, kSize, pivots, to_gpu(std::vector<int>(1)), 1, queue);
  magma_dgetrs_batched(MagmaNoTrans, kSize, 1, matrices, kSize, pivots, batch_of_one(column), kSize, 1, queue);
  magma_dgetvector(kSize, column, 1, values.data(), 1, queue);
  return agrees("solution", values, [](int i) { return i * (kSize + 1 - i); });
}

double eigenvalue(int i) { return 2 - 2 * std::cos(i * M_PI / (kSize + 1)); }

bool finds_symmetric_eigenvalues() {
  std::vector<double> values(kSize), copy(kSize * kSize), work(kWork);
  std::vector<int> integers(kWork);
  int info = 0;
  magma_dsyevd_gpu(MagmaVec, MagmaLower, kSize, to_gpu(second_difference()), kSize, values.data(), copy.data(),
                   kSize, work.data(), kWork, integers.data(), kWork, &info);
  return agrees("symmetric eigenvalues", values, eigenvalue);
}

// torch.linalg.eig has no other way to do this on a GPU.
bool finds_general_eigenvalues() {
  std::vector<double> matrix = second_difference(), real(kSize), imaginary(kSize), work(kWork);
  // A change of basis keeps the eigenvalues, and leaves the matrix neither symmetric nor banded.
  for (int k = 1; k < kSize; ++k) {
    for (int j = 0; j < kSize; ++j) matrix[k * kSize + j] += matrix[j] / k;
    for (int i = 0; i < kSize; ++i) matrix[i * kSize] -= matrix[i * kSize + k] / k;
  }
  int info = 0;
  magma_dgeev(MagmaNoVec, MagmaNoVec, kSize, matrix.data(), kSize, real.data(), imaginary.data(), nullptr, 1,
              nullptr, 1, work.data(), kWork, &info);
  std::sort(real.begin(), real.end());
  return agrees("general eigenvalues", real, eigenvalue);
}

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  magma_init();
  magma_queue_t queue;
  magma_queue_create(0, &queue);
  if (argc == 3) return !solves_repeatedly(queue, std::atoi(argv[1]), std::atoi(argv[2]));
  return !(solves(queue) & finds_symmetric_eigenvalues() & finds_general_eigenvalues() &
           solves_repeatedly(queue, 500, 2) & solves_or_refuses_without_memory(queue));
}
