#pragma once

#include <magma_v2.h>

#include <vector>

#include "tests/gpu/check.cuh"

template <class T>
T* to_gpu(const std::vector<T>& values) {
  T* memory = nullptr;
  require(cudaMalloc(&memory, values.size() * sizeof(T)));
  require(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

bool solves_repeatedly(magma_queue_t queue, int batches, int loops);

// This takes all of the GPU's memory for a moment.
bool solves_or_refuses_without_memory(magma_queue_t queue);
