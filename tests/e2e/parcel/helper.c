long helper_sum(int count) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i <= count; ++i) sum += i;
  return sum;
}
