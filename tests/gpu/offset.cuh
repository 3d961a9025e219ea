#pragma once

__device__ int scale_and_offset(int value);
void launch_in_library(int* result);
