#include "tests/gpu/check.cuh"
#include "tests/gpu/offset.cuh"
#include "tests/gpu/scale.cuh"

static __global__ void kernel(int* result) { *result = scale_and_offset(10); }

int main() {
  require_gpu();
  expect("device calls across files", 31, [](int* result) { kernel<<<1, 1>>>(result); });
  expect("a library's kernel", 21, launch_in_library);
  expect("a variable of another file", 51, [](int* result) {
    const int five = 5;
    cudaMemcpyToSymbol(factor, &five, sizeof five);
    kernel<<<1, 1>>>(result);
  });
}
