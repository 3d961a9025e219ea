// ptxas takes this instruction only for sm_90a, so the suffix must reach every phase.
static __global__ void kernel(int* result) {
  asm volatile("wgmma.fence.sync.aligned;");
  *result = 90;
}

void launch_on_hopper(int* result) { kernel<<<1, 128>>>(result); }
