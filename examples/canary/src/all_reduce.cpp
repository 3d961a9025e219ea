#include <nccl.h>

#include "canary/canary.h"
#include "device.h"

std::string canary::nccl_version() {
  int version = 0;
  check(ncclGetVersion(&version), ncclGetErrorString);
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

std::vector<float> canary::gpu_all_reduce(const std::vector<float>& values) {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  std::vector<DeviceVector> inputs, sums;
  for (int gpu = 0; gpu < count; ++gpu) {
    check(cudaSetDevice(gpu));
    inputs.emplace_back(values);
    sums.emplace_back(values.size());
  }

  std::vector<ncclComm_t> created(count);
  check(ncclCommInitAll(created.data(), count, nullptr), ncclGetErrorString);
  std::vector<std::unique_ptr<ncclComm, decltype(&ncclCommDestroy)>> communicators;
  for (ncclComm_t communicator : created) communicators.emplace_back(communicator, ncclCommDestroy);

  check(ncclGroupStart(), ncclGetErrorString);
  for (int gpu = 0; gpu < count; ++gpu) {
    check(ncclAllReduce(inputs[gpu].data(), sums[gpu].data(), values.size(), ncclFloat, ncclSum,
                        communicators[gpu].get(), nullptr),
          ncclGetErrorString);
  }
  check(ncclGroupEnd(), ncclGetErrorString);
  check(cudaSetDevice(0));
  return sums.front().to_host();
}
