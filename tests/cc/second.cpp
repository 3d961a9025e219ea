#include "tests/cc/library.h"

bool saw_macro_of_other_file() {
#ifdef ONLY_IN_FIRST
  return true;
#else
  return false;
#endif
}

int sum_in_parallel(int count) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i <= count; ++i) sum += i;
  return sum;
}
