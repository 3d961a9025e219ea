// Launches each of PyTorch's memory-efficient attention kernels for this GPU, and compares with plain loops.

// PyTorch's headers use this without including it.
#include <tuple>

#include <ATen/native/transformers/cuda/mem_eff_attention/kernels/cutlassB.h>
#include <ATen/native/transformers/cuda/mem_eff_attention/kernels/cutlassF.h>

#include "tests/gpu/attention.cuh"

namespace {

// The length is no multiple of a block, so masking counts, except for the kernels that cannot mask.
constexpr int kLength = 300, kRounded = 384;
// Only the kernels that keep their sums in global memory take this width.
constexpr int kWidest = 320;

// Sets the fields that both directions have.
template <class Params, class T>
void describe(Params& params, const Attention<T>& attention) {
  params.num_batches = params.num_heads = 1;
  params.num_queries = params.num_keys = attention.length;
  params.head_dim = params.head_dim_value = attention.width;
  params.q_strideM = params.k_strideM = params.v_strideM = attention.width;
  params.scale = attention.scale;
  params.custom_mask_type = attention.causal ? 1 : 0;
}

template <class Kernel, class Function>
void launch(Function* function, const typename Kernel::Params& params) {
  constexpr size_t shared = sizeof(typename Kernel::SharedStorage);
  require(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
  function<<<params.getBlocksGrid(), params.getThreadsGrid(), shared>>>(params);
}

template <class Kernel, class Function>
void check_forward(Function* function, bool causal) {
  using T = typename Kernel::scalar_t;
  const Attention<T> expected(kLength, std::min(Kernel::kMaxK, kWidest), causal);
  const DeviceArray<T> q(expected.q), k(expected.k), v(expected.v), out = expected.result();
  const DeviceArray<float> sums(expected.out.size());

  typename Kernel::Params params;
  describe(params, expected);
  params.query_ptr = q.get();
  params.key_ptr = k.get();
  params.value_ptr = v.get();
  params.output_ptr = out.get();
  params.output_accum_ptr = Kernel::kNeedsOutputAccumulatorBuffer ? sums.get() : nullptr;
  params.o_strideM = expected.width;
  launch<Kernel>(function, params);
  expected.verify("forward", out, expected.out);
}

// The kernels with dropout run too, and drop nothing.
template <class Kernel, class Function>
void check_backward(Function* function, bool causal) {
  using T = typename Kernel::scalar_t;
  const int length = Kernel::kKeysQueriesAlignedToBlockSize ? kRounded : kLength;
  const Attention<T> expected(length, std::min(Kernel::kMaxK, kWidest), causal);
  const DeviceArray<T> q(expected.q), k(expected.k), v(expected.v), out(expected.out), d_out(expected.d_out);
  const auto d_q = expected.result(), d_k = expected.result(), d_v = expected.result();
  auto padded = expected.log_sum_exp;
  padded.resize(kRounded, INFINITY);
  const DeviceArray<float> log_sum_exp(padded), delta(expected.delta);

  typename Kernel::Params params;
  describe(params, expected);
  params.query_ptr = q.get();
  params.key_ptr = k.get();
  params.value_ptr = v.get();
  params.output_ptr = out.get();
  params.logsumexp_ptr = log_sum_exp.get();
  params.delta_ptr = delta.get();
  params.grad_output_ptr = d_out.get();
  params.grad_query_ptr = d_q.get();
  params.grad_key_ptr = d_k.get();
  params.grad_value_ptr = d_v.get();
  params.gO_strideM = expected.width;
  const DeviceArray<float> workspace(params.workspace_size() / sizeof(float));
  params.workspace = workspace.get();
  launch<Kernel>(function, params);
  expected.verify("backward to q", d_q, expected.d_q);
  expected.verify("backward to k", d_k, expected.d_k);
  expected.verify("backward to v", d_v, expected.d_v);
}

// Returns whether a kernel of each direction ran.
template <class T>
bool check(bool causal) {
  const cudaDeviceProp gpu = gpu_properties();
  const int capability = gpu.major * 10 + gpu.minor;
  const auto fits = [&](auto kernel) { return sizeof(typename decltype(kernel)::SharedStorage) <= gpu.sharedMemPerBlockOptin; };
  int forward = 0, backward = 0;
  dispatch_cutlassF<T>(
      [&](auto kernel, auto function) {
        if (!fits(kernel)) return;
        check_forward<decltype(kernel)>(function, causal);
        ++forward;
      },
      capability);
  dispatch_cutlassB<T>(
      [&](auto kernel, auto function) {
        if (!fits(kernel)) return;
        check_backward<decltype(kernel)>(function, causal);
        ++backward;
      },
      capability);
  std::printf("%s: %d forward and %d backward kernels\n", Precision<T>::kName, forward, backward);
  return forward > 0 && backward > 0;
}

}  // namespace

int main() {
  require_gpu();
  for (const bool causal : {false, true}) {
    if (!check<cutlass::half_t>(causal) || !check<cutlass::bfloat16_t>(causal) || !check<float>(causal)) return 1;
  }
}
