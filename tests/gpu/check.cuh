#pragma once

#include <cstdio>
#include <cstdlib>

inline void require_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return;
  std::printf("skipped: no GPU (%s)\n", cudaGetErrorString(status));
  std::exit(77);
}

inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

inline cudaDeviceProp gpu_properties() {
  cudaDeviceProp properties;
  require(cudaGetDeviceProperties(&properties, 0));
  return properties;
}

// Runs `launch` on one device integer, and exits unless it then holds `expected`.
template <class Launch>
void expect(const char* what, int expected, Launch launch) {
  int* device = nullptr;
  int actual = 0;
  cudaMalloc(&device, sizeof actual);
  cudaMemset(device, 0, sizeof actual);
  launch(device);
  cudaMemcpy(&actual, device, sizeof actual, cudaMemcpyDeviceToHost);
  const cudaError_t status = cudaGetLastError();
  std::printf("%s: got %d, expected %d (%s)\n", what, actual, expected, cudaGetErrorString(status));
  if (status != cudaSuccess || actual != expected) std::exit(1);
  cudaFree(device);
}
