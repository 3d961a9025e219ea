// The same private names as kernels.cu. Each file must launch its own.
namespace {
__constant__ int constant = 2;
__global__ void private_kernel(int* result) { *result = constant; }
}  // namespace

void launch_twin(int* result) { private_kernel<<<1, 1>>>(result); }
