// Stands in for each library that the flags leave out.
#include <stdexcept>

#include "canary/canary.h"

namespace canary {
namespace {

using Floats = std::vector<float>;

[[noreturn, maybe_unused]] void left_out(const std::string& library) {
  throw std::runtime_error("this canary was built without " + library);
}

}  // namespace

#ifdef WITHOUT_MKL
std::string mkl_version() { return ""; }
std::string openblas_version() { return ""; }
std::vector<double> sparse_product(std::vector<int>, std::vector<int>, std::vector<double>,
                                   const std::vector<double>&) {
  left_out("MKL");
}
#endif

#ifdef WITHOUT_CUDA
std::string cuda_version() { return ""; }
int gpu_count() { return 0; }
float gpu_sum_of_squares(const Floats&) { left_out("CUDA"); }
Floats gpu_matrix_product(const Floats&, const Floats&) { left_out("CUDA"); }
#endif

#ifdef WITHOUT_CUDNN
std::string cudnn_version() { return ""; }
Floats gpu_convolution(const Floats&, const Floats&) { left_out("cuDNN"); }
#endif

#ifdef WITHOUT_NCCL
std::string nccl_version() { return ""; }
Floats gpu_all_reduce(const Floats&) { left_out("NCCL"); }
#endif

}  // namespace canary
