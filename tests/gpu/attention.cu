// Calls one of PyTorch's flash attention kernels, and compares with plain loops.

#include <ATen/native/transformers/cuda/flash_attn/flash.h>
#include <cutlass/half.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "tests/gpu/check.cuh"

namespace {

using Half = cutlass::half_t;

// The length is no multiple of the kernel's block, so its masking counts too.
constexpr int kLength = 200, kRounded = 256, kWidth = 64;
constexpr float kScale = 0.125f;

template <class T>
T* shared_with_gpu(int count) {
  T* memory = nullptr;
  if (cudaMallocManaged(&memory, count * sizeof(T)) != cudaSuccess) std::exit(1);
  return memory;
}

double largest_error(const Half* q, const Half* k, const Half* v, const Half* out, bool causal) {
  double largest = 0;
  for (int row = 0; row < kLength; ++row) {
    std::vector<double> sum(kWidth);
    double total = 0;
    for (int key = 0; key < (causal ? row + 1 : kLength); ++key) {
      double score = 0;
      for (int i = 0; i < kWidth; ++i) score += float(q[row * kWidth + i]) * float(k[key * kWidth + i]);
      const double weight = std::exp(score * kScale);
      total += weight;
      for (int i = 0; i < kWidth; ++i) sum[i] += weight * float(v[key * kWidth + i]);
    }
    for (int i = 0; i < kWidth; ++i) {
      const double error = std::abs(sum[i] / total - float(out[row * kWidth + i]));
      largest = std::isnan(error) ? INFINITY : std::max(largest, error);
    }
  }
  return largest;
}

}  // namespace

int main() {
  require_gpu();
  constexpr int size = kLength * kWidth;
  Half* const q = shared_with_gpu<Half>(4 * size);
  Half *const k = q + size, *const v = k + size, *const out = v + size;
  std::mt19937 generator(1);
  std::normal_distribution<float> normal;
  std::generate(q, out, [&] { return Half(normal(generator)); });

  pytorch_flash::Flash_fwd_params params{};
  params.q_ptr = q;
  params.k_ptr = k;
  params.v_ptr = v;
  params.o_ptr = out;
  params.softmax_lse_ptr = shared_with_gpu<float>(kLength);
  params.q_row_stride = params.k_row_stride = params.v_row_stride = params.o_row_stride = kWidth;
  params.b = params.h = params.h_k = params.h_h_k_ratio = 1;
  params.seqlen_q = params.seqlen_k = kLength;
  params.seqlen_q_rounded = params.seqlen_k_rounded = kRounded;
  params.d = params.d_rounded = kWidth;
  params.scale_softmax = params.scale_softmax_rp_dropout = kScale;
  params.scale_softmax_log2 = kScale * M_LOG2E;
  params.p_dropout = params.rp_dropout = 1;  // The share that is kept.

  for (const bool causal : {false, true}) {
    params.is_causal = causal;
    params.window_size_left = causal ? kLength : -1;
    params.window_size_right = causal ? 0 : -1;
    pytorch_flash::run_mha_fwd_<Half, kWidth>(params, nullptr);
    const cudaError_t status = cudaDeviceSynchronize();
    const double error = largest_error(q, k, v, out, causal);
    std::printf("causal %d: largest error %.2g (%s)\n", causal, error, cudaGetErrorString(status));
    if (status != cudaSuccess || error > 2e-3) return 1;
  }
}
