// GPU memory and status checks, for the files that call NVIDIA's libraries.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace canary {

// Every NVIDIA library reports success as 0.
template <class Status>
void check(Status status, const char* (*describe)(Status)) {
  if (static_cast<int>(status) != 0) throw std::runtime_error(describe(status));
}

inline void check(cudaError_t status) { check(status, cudaGetErrorString); }

// Owns a handle of one of those libraries.
template <class Object, class Status>
std::unique_ptr<Object, Status (*)(Object*)> create(Status (*make)(Object**),
                                                    Status (*destroy)(Object*),
                                                    const char* (*describe)(Status)) {
  Object* object = nullptr;
  check(make(&object), describe);
  return {object, destroy};
}

class DeviceVector {
 public:
  explicit DeviceVector(size_t size) : size_(size), memory_(allocate(size), cudaFree) {}

  explicit DeviceVector(const std::vector<float>& values) : DeviceVector(values.size()) {
    check(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
  }

  float* data() const { return static_cast<float*>(memory_.get()); }
  size_t bytes() const { return size_ * sizeof(float); }

  std::vector<float> to_host() const {
    std::vector<float> values(size_);
    check(cudaMemcpy(values.data(), data(), bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  static void* allocate(size_t size) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, size * sizeof(float)));
    return memory;
  }

  size_t size_;
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_;
};

}  // namespace canary
