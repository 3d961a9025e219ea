// MAGMA's batched solver, which is all its own kernels, and its eigenvalues, which call LAPACK.

#include <magma_v2.h>

#include <cmath>

#include "tests/gpu/check.cuh"

namespace {

constexpr int kSize = 200;

template <class T>
T* shared(int count) {
  T* memory = nullptr;
  cudaMallocManaged(&memory, count * sizeof(T));
  return memory;
}

// 2 on the diagonal and -1 beside it.
double* second_difference() {
  double* matrix = shared<double>(kSize * kSize);
  for (int i = 0; i < kSize; ++i) {
    for (int j = 0; j < kSize; ++j) matrix[i * kSize + j] = i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0;
  }
  return matrix;
}

template <class Expected>
bool agrees(const char* what, const double* actual, Expected expected) {
  int wrong = 0;
  for (int i = 0; i < kSize; ++i) wrong += !(std::abs(actual[i] - expected(i + 1)) < 1e-7);
  std::printf("%s: %d of %d are wrong\n", what, wrong, kSize);
  return wrong == 0;
}

bool solves(magma_queue_t queue) {
  double** arrays = shared<double*>(2);
  int** pivots = shared<int*>(1);
  arrays[0] = second_difference();
  arrays[1] = shared<double>(kSize);
  pivots[0] = shared<int>(kSize);
  for (int i = 0; i < kSize; ++i) arrays[1][i] = 2;
  magma_dgetrf_batched(kSize, kSize, arrays, kSize, pivots, shared<int>(1), 1, queue);
  magma_dgetrs_batched(MagmaNoTrans, kSize, 1, arrays, kSize, pivots, arrays + 1, kSize, 1, queue);
  magma_queue_sync(queue);
  return agrees("solution", arrays[1], [](int i) { return i * (kSize + 1 - i); });
}

bool finds_eigenvalues() {
  constexpr int kWork = 100 * kSize * kSize;
  double* values = shared<double>(kSize);
  int info = 0;
  magma_dsyevd_gpu(MagmaVec, MagmaLower, kSize, second_difference(), kSize, values, new double[kSize * kSize], kSize,
                   new double[kWork], kWork, new int[kWork], kWork, &info);
  return agrees("eigenvalues", values, [](int i) { return 2 - 2 * std::cos(i * M_PI / (kSize + 1)); });
}

}  // namespace

int main() {
  require_gpu();
  magma_init();
  magma_queue_t queue;
  magma_queue_create(0, &queue);
  return solves(queue) & finds_eigenvalues() ? 0 : 1;
}
