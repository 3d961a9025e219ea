// Links one call of each library. It is not run: cuFile and NVSHMEM need a cluster's hardware.
#include <cufile.h>
#include <nvml.h>
#include <nvshmem.h>
#include <nvtx3/nvToolsExt.h>

__global__ void send_rank(int* destination) {
  nvshmem_int_p(destination, nvshmem_my_pe(), 0);
}

int main() {
  nvtxRangePushA("libraries");
  nvshmem_init();
  send_rank<<<1, 1>>>(static_cast<int*>(nvshmem_malloc(sizeof(int))));
  return nvmlInit() != NVML_SUCCESS || cuFileDriverOpen().err != CU_FILE_SUCCESS;
}
