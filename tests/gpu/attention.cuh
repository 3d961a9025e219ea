// One head of attention with random inputs, and its results by plain loops in double precision.

#pragma once

#include <cutlass/numeric_types.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "tests/gpu/device_array.cuh"

// The largest error, as a share of the largest value: two units in the last place of a 16-bit type.
template <class T>
struct Precision;
template <>
struct Precision<cutlass::half_t> {
  static constexpr const char* kName = "float16";
  static constexpr double kTolerance = 0x1p-9;
};
template <>
struct Precision<cutlass::bfloat16_t> {
  static constexpr const char* kName = "bfloat16";
  static constexpr double kTolerance = 0x1p-6;
};
template <>
struct Precision<float> {
  static constexpr const char* kName = "float32";
  static constexpr double kTolerance = 1e-4;
};

template <class T>
struct Attention {
  using Values = std::vector<double>;

  const int length, width;
  const bool causal;
  const double scale = 1 / std::sqrt(width);
  // Each is `length` rows of `width`. `d_x` is the gradient of `x`.
  const Values q = random(1), k = random(2), v = random(3), d_out = random(4);
  Values out = zeros(), d_q = zeros(), d_k = zeros(), d_v = zeros();
  // One value a row. `delta` is the dot product of `out` and `d_out`.
  Values log_sum_exp, delta;

  Attention(int length, int width, bool causal) : length(length), width(width), causal(causal) {
    for (int row = 0; row < length; ++row) backward(row, forward(row));
  }

  // Room for a result. It starts as NaN, so an element that no kernel writes is an error.
  DeviceArray<T> result() const { return DeviceArray<T>(Values(length * width, NAN)); }

  // Exits unless `actual` is close to `expected`.
  void verify(const std::string& what, const DeviceArray<T>& actual, const Values& expected) const {
    const Values values = actual.read();
    double error = 0, largest = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      error = std::isnan(values[i]) ? INFINITY : std::max(error, std::abs(values[i] - expected[i]));
      largest = std::max(largest, std::abs(expected[i]));
    }
    std::printf("%s, %s, %d x %d, causal %d: error %.2g\n", what.c_str(), Precision<T>::kName, length, width, causal,
                error / largest);
    if (error > Precision<T>::kTolerance * largest) std::exit(1);
  }

 private:
  Values zeros() const { return Values(length * width); }

  Values random(int seed) const {
    std::mt19937 generator(seed);
    std::normal_distribution<float> normal;
    Values values = zeros();
    std::generate(values.begin(), values.end(), [&] { return float(T(normal(generator))); });
    return values;
  }

  double dot(const Values& left, int left_row, const Values& right, int right_row) const {
    double sum = 0;
    for (int i = 0; i < width; ++i) sum += left[left_row * width + i] * right[right_row * width + i];
    return sum;
  }

  void add(Values& to, int to_row, double factor, const Values& from, int from_row) const {
    for (int i = 0; i < width; ++i) to[to_row * width + i] += factor * from[from_row * width + i];
  }

  // Returns the weight of each key that `row` sees.
  Values forward(int row) {
    Values weights(causal ? row + 1 : length);
    double total = 0;
    for (size_t key = 0; key < weights.size(); ++key) total += weights[key] = std::exp(scale * dot(q, row, k, key));
    for (size_t key = 0; key < weights.size(); ++key) add(out, row, weights[key] /= total, v, key);
    log_sum_exp.push_back(std::log(total));
    return weights;
  }

  void backward(int row, const Values& weights) {
    delta.push_back(dot(out, row, d_out, row));
    for (size_t key = 0; key < weights.size(); ++key) {
      const double d_score = scale * weights[key] * (dot(d_out, row, v, key) - delta.back());
      add(d_q, row, d_score, k, key);
      add(d_k, key, d_score, q, row);
      add(d_v, key, weights[key], d_out, row);
    }
  }
};
