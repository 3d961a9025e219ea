// Calls each of PyTorch's flash attention files, and compares with plain loops.

#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/native/transformers/cuda/flash_attn/flash.h>

#include "tests/gpu/attention.cuh"

// The kernels need nothing else from libtorch_cuda, so the program builds without it.
cudaDeviceProp* at::cuda::getCurrentDeviceProperties() {
  static cudaDeviceProp properties = gpu_properties();
  return &properties;
}

namespace {

// No multiple of a block, so masking counts. More than the largest block, so both splits get keys.
constexpr int kLength = 300, kRounded = 384, kSplits = 2;

template <class T, int kWidth>
void check(bool causal) {
  const Attention<T> expected(kLength, kWidth, causal);
  const DeviceArray<T> q(expected.q), k(expected.k), v(expected.v), d_out(expected.d_out);
  const DeviceArray<float> log_sum_exp(kLength);

  pytorch_flash::Flash_bwd_params params{};
  params.q_ptr = q.get();
  params.k_ptr = k.get();
  params.v_ptr = v.get();
  params.softmax_lse_ptr = log_sum_exp.get();
  params.q_row_stride = params.k_row_stride = params.v_row_stride = params.o_row_stride = kWidth;
  params.b = params.h = params.h_k = params.h_h_k_ratio = 1;
  params.seqlen_q = params.seqlen_k = kLength;
  params.seqlen_q_rounded = params.seqlen_k_rounded = kRounded;
  params.d = params.d_rounded = kWidth;
  params.scale_softmax = params.scale_softmax_rp_dropout = expected.scale;
  params.scale_softmax_log2 = expected.scale * M_LOG2E;
  params.p_dropout = params.rp_dropout = 1;  // The share that is kept.
  params.is_causal = causal;
  params.window_size_left = causal ? kLength : -1;
  params.window_size_right = causal ? 0 : -1;

  const auto out = expected.result();
  params.o_ptr = out.get();
  pytorch_flash::run_mha_fwd_<T, kWidth>(params, nullptr);
  expected.verify("forward", out, expected.out);

  const auto d_q = expected.result(), d_k = expected.result(), d_v = expected.result();
  const DeviceArray<float> d_q_sums(kRounded * kWidth), delta(kRounded);
  params.do_ptr = d_out.get();
  params.dq_ptr = d_q.get();
  params.dk_ptr = d_k.get();
  params.dv_ptr = d_v.get();
  params.dq_accum_ptr = d_q_sums.get();
  params.dsoftmax_sum = delta.get();
  params.do_row_stride = params.dq_row_stride = params.dk_row_stride = params.dv_row_stride = kWidth;
  pytorch_flash::run_mha_bwd_<T, kWidth>(params, nullptr);
  expected.verify("backward to q", d_q, expected.d_q);
  expected.verify("backward to k", d_k, expected.d_k);
  expected.verify("backward to v", d_v, expected.d_v);

  const auto joined = expected.result();
  const DeviceArray<float> parts(kSplits * kLength * kWidth), log_sum_exp_parts(kSplits * kLength);
  params.o_ptr = joined.get();
  params.num_splits = kSplits;
  params.oaccum_ptr = parts.get();
  params.softmax_lseaccum_ptr = log_sum_exp_parts.get();
  pytorch_flash::run_mha_fwd_splitkv_dispatch<T, kWidth>(params, nullptr);
  expected.verify("forward with split keys", joined, expected.out);
}

template <int... kWidths>
void check_widths(bool causal) {
  (check<cutlass::half_t, kWidths>(causal), ...);
  (check<cutlass::bfloat16_t, kWidths>(causal), ...);
}

}  // namespace

int main() {
  require_gpu();
  for (const bool causal : {false, true}) check_widths<32, 64, 96, 128, 160, 192, 224, 256>(causal);
}
