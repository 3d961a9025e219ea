#include <cstdio>

__global__ void kernel(int* result) { *result = 1; }

int main() { std::printf("%s %d\n", __FILE__, CUDART_VERSION); }
