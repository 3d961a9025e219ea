#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace canary {

inline void check_sparse_rows(const std::vector<int>& row_starts, const std::vector<int>& columns,
                              const std::vector<double>& values,
                              const std::vector<double>& vector) {
  const auto is_outside = [&](int column) { return static_cast<size_t>(column) >= vector.size(); };
  if (row_starts.size() < 2 || row_starts.front() != 0 ||
      !std::is_sorted(row_starts.begin(), row_starts.end()) ||
      static_cast<size_t>(row_starts.back()) != values.size() || columns.size() != values.size() ||
      std::any_of(columns.begin(), columns.end(), is_outside)) {
    throw std::invalid_argument("not compressed sparse rows of the vector's width");
  }
}

}  // namespace canary
