// The MAGMA calls behind torch.linalg.lu_solve in complex128, on the shapes of PyTorch's test.

#include <magma_v2.h>

#include <complex>
#include <random>
#include <stdexcept>
#include <vector>

#include "tests/gpu/check.cuh"
#include "tests/gpu/magma.cuh"

namespace {

using Complex = std::complex<double>;
constexpr int kColumns = 3;

std::vector<Complex> random_values(size_t count) {
  static std::mt19937 generator;
  std::uniform_real_distribution<double> uniform(-9, 9);
  std::vector<Complex> values(count);
  for (Complex& value : values) value = {uniform(generator), uniform(generator)};
  return values;
}

template <class T>
T** each_of(T* first, int count, int stride) {
  std::vector<T*> pointers;
  for (int i = 0; i < count; ++i) pointers.push_back(first + i * stride);
  return to_gpu(pointers);
}

magmaDoubleComplex* magma_to_gpu(const std::vector<Complex>& values) {
  return reinterpret_cast<magmaDoubleComplex*>(to_gpu(values));
}

// `count` systems of `n` equations. Each `wrong_*` solves them anew, and counts the wrong elements.
class Systems {
 public:
  Systems(int count, int n, magma_queue_t queue) : count_(count), n_(n), queue_(queue) {}

  int wrong_in_a_batch() {
    factor();
    magma_zgetrs_batched(MagmaNoTrans, n_, kColumns, each_lu_, n_, each_pivots_, each_x_, n_, count_, queue_);
    return wrong(false);
  }

  // As PyTorch does for an adjoint, with the pivots on the host.
  int wrong_one_by_one() {
    require(cudaMemcpy(x_, b_.data(), b_.size() * sizeof(Complex), cudaMemcpyHostToDevice));
    for (int i = 0; i < count_; ++i) {
      int info = 0;
      magma_zgetrs_gpu(MagmaConjTrans, n_, kColumns, lu_ + i * n_ * n_, n_, &host_pivots_[i * n_],
                       x_ + i * n_ * kColumns, n_, &info);
      const cudaError_t status = cudaGetLastError();
      if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
    }
    return wrong(true);
  }

 private:
  void factor() {
    require(cudaMemcpy(lu_, a_.data(), a_.size() * sizeof(Complex), cudaMemcpyHostToDevice));
    require(cudaMemcpy(x_, b_.data(), b_.size() * sizeof(Complex), cudaMemcpyHostToDevice));
    magma_zgetrf_batched(n_, n_, each_lu_, n_, each_pivots_, infos_, count_, queue_);
    require(cudaMemcpy(host_pivots_.data(), pivots_, host_pivots_.size() * sizeof(int), cudaMemcpyDeviceToHost));
  }

  int wrong(bool adjoint) const {
    std::vector<Complex> x(b_.size());
    require(cudaMemcpy(x.data(), x_, x.size() * sizeof(Complex), cudaMemcpyDeviceToHost));
    int wrong = 0;
    for (size_t column = 0; column < x.size() / n_; ++column) {
      const Complex* a = &a_[column / kColumns * n_ * n_];
      for (int i = 0; i < n_; ++i) {
        Complex sum = 0;
        for (int k = 0; k < n_; ++k) sum += (adjoint ? std::conj(a[i * n_ + k]) : a[k * n_ + i]) * x[column * n_ + k];
        wrong += !(std::abs(sum - b_[column * n_ + i]) < 1e-7);
      }
    }
    return wrong;
  }

  int count_, n_;
  magma_queue_t queue_;
  std::vector<Complex> a_ = random_values(count_ * n_ * n_), b_ = random_values(count_ * n_ * kColumns);
  std::vector<int> host_pivots_ = std::vector<int>(count_ * n_);
  magmaDoubleComplex *lu_ = magma_to_gpu(a_), *x_ = magma_to_gpu(b_);
  int *pivots_ = to_gpu(host_pivots_), *infos_ = to_gpu(std::vector<int>(count_));
  magmaDoubleComplex **each_lu_ = each_of(lu_, count_, n_ * n_), **each_x_ = each_of(x_, count_, n_ * kColumns);
  int** each_pivots_ = each_of(pivots_, count_, n_);
};

}  // namespace

bool solves_repeatedly(magma_queue_t queue, int batches, int loops) {
  int wrong = 0;
  for (const auto& [count, n] : std::vector<std::pair<int, int>>{{2, 5}, {1, 64}, {2, 128}, {1025, 2}}) {
    Systems systems(count, n, queue);
    for (int i = 0; i < batches; ++i) wrong += systems.wrong_in_a_batch();
    for (int i = 0; i < loops; ++i) wrong += systems.wrong_one_by_one();
  }
  std::printf("complex solutions, %d times in batches and %d times one by one: %d are wrong\n", batches, loops, wrong);
  return wrong == 0;
}

bool solves_or_refuses_without_memory(magma_queue_t queue) {
  Systems systems(1, 2, queue);
  int wrong = systems.wrong_in_a_batch() + systems.wrong_one_by_one(), refused = 0, right = 0;
  std::vector<void*> blocks;
  for (size_t size : {size_t{1} << 30, size_t{1} << 21}) {
    for (void* block; cudaMalloc(&block, size) == cudaSuccess;) blocks.push_back(block);
  }
  cudaGetLastError();
  for (; !blocks.empty(); blocks.pop_back()) {
    try {
      ++(systems.wrong_one_by_one() ? wrong : right);
    } catch (const std::runtime_error& error) {
      if (!refused++) std::printf("%s\n", error.what());
    }
    require(cudaFree(blocks.back()));
  }
  std::printf("as a full GPU empties: %d calls are refused, %d right, %d wrong\n", refused, right, wrong);
  return right > 0 && wrong == 0;
}
