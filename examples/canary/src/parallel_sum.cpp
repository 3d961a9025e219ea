#include "canary/canary.h"

double canary::parallel_sum(const std::vector<double>& values) {
  const long count = static_cast<long>(values.size());
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long i = 0; i < count; ++i) sum += values[i];
  return sum;
}
