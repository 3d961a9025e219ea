// Sorts with the objects that go into the wheel, and compares with the host's stable sort.

#include <ATen/cuda/cub.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/gpu/device_array.cuh"

template <class Key>
void check(const char* name, size_t size, bool descending) {
  std::mt19937 random(size);
  std::vector<double> keys(size), order(size);
  // Every type holds these exactly, and many are equal.
  for (double& key : keys) key = int(random() % 255) - 127;
  std::iota(order.begin(), order.end(), 0);
  const DeviceArray<Key> keys_in(keys), keys_out(size);
  const DeviceArray<int64_t> order_in(order), order_out(size);
  at::cuda::cub::radix_sort_pairs(keys_in.get(), keys_out.get(), order_in.get(), order_out.get(), size, descending);

  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return descending ? keys[a] > keys[b] : keys[a] < keys[b];
  });
  if (order_out.read() == order) return;
  std::printf("%zu keys of %s are in the wrong order\n", size, name);
  std::exit(1);
}

int main() {
  require_gpu();
  c10::cuda::CUDACachingAllocator::init(1);
  for (const size_t size : {100, 20'011, 3'000'017}) {
    for (const bool descending : {false, true}) {
      check<int8_t>("int8", size, descending);
      check<c10::Half>("half", size, descending);
      check<c10::BFloat16>("bfloat16", size, descending);
      check<float>("float", size, descending);
      check<int64_t>("int64", size, descending);
      check<double>("double", size, descending);
    }
  }
}
