#pragma once

#include <vector>

#include "tests/gpu/check.cuh"

// An array of `T` on the GPU, which the host sees as doubles.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t size) : DeviceArray(std::vector<double>(size)) {}

  explicit DeviceArray(const std::vector<double>& values) : size_(values.size()) {
    const std::vector<T> converted(values.begin(), values.end());
    require(cudaMalloc(&data_, size_ * sizeof(T)));
    require(cudaMemcpy(data_, converted.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }

  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* get() const { return data_; }

  // Waits for the kernels, and exits if one failed.
  std::vector<double> read() const {
    std::vector<T> values(size_);
    require(cudaGetLastError());
    require(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return {values.begin(), values.end()};
  }

 private:
  size_t size_;
  T* data_ = nullptr;
};
