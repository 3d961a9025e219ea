#include <cudnn.h>

#include "canary/canary.h"
#include "device.h"

std::string canary::cudnn_version() {
  const size_t version = cudnnGetVersion();
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

std::vector<float> canary::gpu_convolution(const std::vector<float>& signal,
                                           const std::vector<float>& filter) {
  if (filter.empty() || filter.size() > signal.size()) {
    throw std::invalid_argument("the filter is empty, or longer than the signal");
  }
  const int in = static_cast<int>(signal.size()), taps = static_cast<int>(filter.size());
  const int out = in - taps + 1;
  const DeviceVector input(signal), weights(filter), output(out);

  const auto describe = cudnnGetErrorString;
  const auto row = [&](int width) {
    auto tensor = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor, describe);
    check(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, width),
          describe);
    return tensor;
  };
  const auto handle = create(cudnnCreate, cudnnDestroy, describe);
  const auto shape = create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor, describe);
  check(cudnnSetFilter4dDescriptor(shape.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 1, taps),
        describe);
  const auto operation =
      create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor, describe);
  check(cudnnSetConvolution2dDescriptor(operation.get(), 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT),
        describe);

  const float one = 1, zero = 0;
  check(cudnnConvolutionForward(handle.get(), &one, row(in).get(), input.data(), shape.get(),
                                weights.data(), operation.get(),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero,
                                row(out).get(), output.data()),
        describe);
  return output.to_host();
}
